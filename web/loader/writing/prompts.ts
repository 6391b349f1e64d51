// From a string or a chat's messages to the tokens that a model reads.
import { notFetched } from "../../runtime/errors";
import { kindOf } from "../../runtime/inputs";
import type { HuggingFaceTokenizer } from "../../runtime/text/hugging-face/index";
import type { Message } from "../types";
import { refuse } from "../values";
import type { ChatSettings } from "./chat";

/** No tokenizer fits more characters than this into a token, on average. A longer text is refused or cut unread. */
const MOST_CHARACTERS_A_TOKEN = 64;

export interface Prompt {
  tokens: number[];
  isTruncated: boolean;
}

const isMessage = (item: unknown): item is Message =>
  typeof Object(item).role === "string" && typeof Object(item).content === "string";

export class Prompts {
  readonly #tokenizer: HuggingFaceTokenizer;
  readonly #chat: ChatSettings | undefined;
  #writeChat: ((messages: Message[]) => string) | undefined;

  constructor(tokenizer: HuggingFaceTokenizer, chat: ChatSettings | undefined) {
    this.#tokenizer = tokenizer;
    this.#chat = chat;
  }

  /** For an encoder. Its end is what is cut, as in Python. */
  source(input: unknown, room: number, mayCut: boolean): Prompt {
    if (typeof input !== "string") refuse(`The input must be a string, and is of the type ${kindOf(input)}.`);
    const text = input.slice(0, room * MOST_CHARACTERS_A_TOKEN);
    const tokens = this.#tokenizer.idsOf(text);
    if (tokens.length <= room && text === input) return { tokens, isTruncated: false };
    if (!mayCut) refuseLength(text === input ? tokens.length : null, room);
    return { tokens: this.#tokenizer.encode(text).map(({ id }) => id), isTruncated: true };
  }

  /** For a decoder to go on from. If it is past `room`, it loses its oldest messages and then its start, down to `cutTo`. */
  async opening(input: unknown, room: number, cutTo: number | null): Promise<Prompt> {
    const messages = typeof input === "string" ? null : await this.#messagesIn(input);
    const read = (): { tokens: number[]; isWhole: boolean } => {
      const text = messages ? (this.#writeChat?.(messages) as string) : (input as string);
      const ending = text.slice(-room * MOST_CHARACTERS_A_TOKEN);
      return { tokens: this.#tokenizer.idsOf(ending, Boolean(messages)), isWhole: ending === text };
    };
    const whole = read();
    if (!whole.tokens.length) refuse("The prompt is empty. Give the model a few words to go on from.");
    if (whole.tokens.length <= room && whole.isWhole) return { tokens: whole.tokens, isTruncated: false };
    if (cutTo === null) refuseLength(whole.isWhole ? whole.tokens.length : null, room);

    let { tokens } = whole;
    while (messages && tokens.length > cutTo && dropOldestTurn(messages)) ({ tokens } = read());
    if (tokens.length <= cutTo) return { tokens, isTruncated: true };
    // A token that begins every text stays.
    const first = this.#tokenizer.idsOf("").filter((token, place) => token === tokens[place] && place < cutTo - 1);
    return { tokens: [...first, ...tokens.slice(first.length - cutTo)], isTruncated: true };
  }

  async #messagesIn(input: unknown): Promise<Message[]> {
    if (!Array.isArray(input) || !input.length || !input.every(isMessage)) {
      refuse('The input must be a string, or an array of messages such as { role: "user", content: "Hello" }.');
    }
    if (!this.#chat) refuse("The model has no chat template. Give it a string to go on from.");
    this.#writeChat ??= (await import("./chat").catch(notFetched)).chatWriter(this.#chat);
    return [...input];
  }
}

/** False if only the last turn is left. What the system said stays. */
function dropOldestTurn(messages: Message[]): boolean {
  const first = messages.findIndex(({ role }) => role !== "system");
  const next = messages.findIndex(({ role }, place) => place > first && role === "user");
  return first >= 0 && next > 0 && messages.splice(first, next - first).length > 0;
}

function refuseLength(count: number | null, room: number): never {
  const found = count === null ? "is far too long" : `has ${count} tokens`;
  return refuse(
    `The prompt ${found}, and the model has room for ${room}. Shorten it, or give the option truncate: true.`,
  );
}
