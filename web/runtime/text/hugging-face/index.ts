/*! This file holds @huggingface/tokenizers, which is Hugging Face's, under the Apache License 2.0. */
// Follows a model's tokenizer.json, as the converter's sources/shared/tokenizer_json.py does.
import { type Model, Tokenizer } from "@huggingface/tokenizers";
import { TensorlapError } from "../../errors.js";
import { padded, type Settings, type Text, type Tokens } from "../tokens.js";
import type { Range } from "./aligned.js";
import { type AddedToken, type Steps, type Token, tokenFinder } from "./pieces.js";
import { type PostProcessor, templateOf, trimmed } from "./template.js";

export interface HuggingFaceSettings extends Settings {
  kind: "hugging_face";
  /** The contents of tokenizer.json. */
  tokenizer: Steps & { post_processor: PostProcessor | null };
  /** In tokens, with the special ones. */
  longest: number;
  pad_id: number;
  truncation_side?: "left" | "right";
  padding_side?: "left" | "right";
  /** Whether the model is told which of a pair each token is from. */
  has_types?: boolean;
}

/** One place in a row of the model's inputs. */
export interface Position {
  id: number;
  type: number;
  /** Which text it is from, and where in that. Neither for a special token or padding. */
  sequence?: 0 | 1;
  range?: Range;
  isPadding?: boolean;
}

export class HuggingFaceTokenizer {
  truncations = 0;
  readonly #settings: HuggingFaceSettings;
  readonly #library: Tokenizer;
  readonly #tokensOf: (text: string) => Token[];
  readonly #added: Map<number, AddedToken>;

  constructor(settings: HuggingFaceSettings) {
    this.#settings = settings;
    const { tokenizer } = settings;
    // The library would take an added token for a piece of any word, so it is told of those only for decoding.
    const steps = { normalizer: null, pre_tokenizer: null, post_processor: null, added_tokens: [] };
    this.#library = new Tokenizer({ ...tokenizer, ...steps }, {});
    Object.assign(this.#library.decoder ?? {}, { added_tokens: tokenizer.added_tokens });
    this.#added = new Map(tokenizer.added_tokens.map((token) => [token.id, token]));
    this.#tokensOf = tokenFinder(tokenizer, this.#library.model as Model);
  }

  tokenize(texts: readonly Text[]): Record<string, Tokens> {
    return this.inputsOf(texts.map(({ text, text_pair }) => this.encode(text, text_pair)));
  }

  /** What is too long is cut: from the longer of a pair, or with `keepsPair` from the first alone. */
  encode(text: string, pair?: string, keepsPair = false): Position[] {
    const first = this.#tokensOf(text);
    const second = pair ? this.#tokensOf(pair) : null;
    const room = this.#room(second !== null);
    if (!second) return this.#row(this.#cut(first, room));
    if (keepsPair && second.length >= room) refuseLength(pair as string, second.length, room - 1);
    // Each may have half of the room, and whatever the other leaves. The longer gets any odd place.
    const half = first.length > second.length ? Math.ceil(room / 2) : Math.floor(room / 2);
    const kept = this.#cut(first, Math.max(room - second.length, keepsPair ? 0 : half));
    return this.#row(kept, this.#cut(second, room - kept.length));
  }

  /** Refuses a text that would be cut. */
  encodeWhole(text: string): Position[] {
    const tokens = this.#tokensOf(text);
    const room = this.#room(false);
    return tokens.length > room ? refuseLength(text, tokens.length, room) : this.#row(tokens);
  }

  /** However many there are. With `isBare`, the template adds none of its special tokens. */
  idsOf(text: string, isBare = false): number[] {
    const tokens = this.#tokensOf(text);
    const slots = isBare ? [{}] : templateOf(this.#settings.tokenizer.post_processor, false);
    return slots.flatMap((slot) => ("id" in slot ? (slot.id as number) : tokens.map(({ id }) => id)));
  }

  /** Without the special tokens. */
  textOf(ids: readonly number[]): string {
    const tokens = ids.flatMap((id) => (this.#added.get(id)?.special ? [] : this.#spelling(id) || []));
    return tokens.length ? this.join(tokens) : "";
  }

  /** The question with each part of a context that is too long. Neighbours share up to `overlap` tokens. */
  windows(question: string, context: string, overlap: number): Position[][] {
    const asked = this.#tokensOf(question);
    const tokens = this.#tokensOf(context);
    const room = this.#room(true) - asked.length;
    if (room < 1) refuseLength(question, asked.length, this.#room(true) - 1);
    const step = room - Math.min(overlap, Math.floor(room / 2));
    const count = 1 + Math.ceil(Math.max(tokens.length - room, 0) / step);
    return Array.from({ length: count }, (_, at) => this.#row(asked, tokens.slice(at * step, at * step + room)));
  }

  inputsOf(rows: readonly Position[][]): Record<string, Tokens> {
    const { ports, has_types = true } = this.#settings;
    const width = rows.reduce((most, row) => Math.max(most, row.length), 0);
    const whole = rows.map((row) => this.#padded(row, width));
    const values: Record<string, (position: Position) => number> = {
      input_ids: ({ id }) => id,
      attention_mask: ({ isPadding }) => Number(!isPadding),
      token_type_ids: ({ type }) => (has_types ? type : 0),
    };
    const inputOf = (port: string): Tokens =>
      padded(
        whole.map((row) => row.map(values[port] ?? (() => 0))),
        width,
      );
    return Object.fromEntries(ports.map((port) => [port, inputOf(port)]));
  }

  /** The vocabulary's token, or null for the one that stands for unknown text. */
  tokenOf(id: number): string | null {
    return id === this.#library.model?.unk_token_id ? null : this.#spelling(id);
  }

  decode(id: number): string {
    return this.join([this.#spelling(id)]);
  }

  /** From the vocabulary's tokens back to text. */
  join(tokens: string[]): string {
    return this.#library.decoder?.decode(tokens) ?? tokens.join(" ");
  }

  #spelling(id: number): string {
    return this.#added.get(id)?.content ?? this.#library.id_to_token(id) ?? "";
  }

  #room(isPair: boolean): number {
    const template = templateOf(this.#settings.tokenizer.post_processor, isPair);
    return Math.max(this.#settings.longest - template.filter((slot) => "id" in slot).length, 0);
  }

  #cut(tokens: Token[], length: number): Token[] {
    const excess = Math.max(tokens.length - length, 0);
    if (excess) this.truncations++;
    return this.#settings.truncation_side === "left" ? tokens.slice(excess) : tokens.slice(0, length);
  }

  #row(...sequences: Token[][]): Position[] {
    const { post_processor } = this.#settings.tokenizer;
    const row = templateOf(post_processor, sequences.length > 1).flatMap((slot): Position[] =>
      "id" in slot
        ? [slot]
        : trimmed(post_processor, sequences[slot.sequence] ?? []).map(({ id, range }) => ({ ...slot, id, range })),
    );
    return this.#padded(row, this.#settings.length ?? row.length);
  }

  #padded(row: Position[], length: number): Position[] {
    const padding = new Array(length - row.length).fill({ id: this.#settings.pad_id, type: 0, isPadding: true });
    return this.#settings.padding_side === "left" ? padding.concat(row) : row.concat(padding);
  }
}

function refuseLength(text: string, count: number, most: number): never {
  const start = JSON.stringify(`${text.slice(0, 30)}…`);
  throw new TensorlapError(
    "input",
    `The text ${start} has ${count} tokens, and there is room for ${most}. Shorten it.`,
  );
}
