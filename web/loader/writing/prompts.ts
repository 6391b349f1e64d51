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

  /** For a decoder to go on from. If it is past `room`, it is cut down to `cutTo`, or refused if that is null. */
  async opening(input: unknown, room: number, cutTo: number | null): Promise<Prompt> {
    const messages = typeof input === "string" ? null : await this.#messagesIn(input);
    const tokens = messages ? this.#tokensOf(messages, room) : this.#idsOf(input as string, room);
    if (tokens?.length === 0) refuse("The prompt is empty. Give the model a few words to go on from.");
    if (tokens && tokens.length <= room) return { tokens, isTruncated: false };
    if (cutTo === null) refuseLength(tokens?.length ?? null, room);
    return {
      tokens: messages ? this.#latest(messages, room, cutTo) : this.#ending(input as string, cutTo),
      isTruncated: true,
    };
  }

  /** Null if it is too long to be worth reading. */
  #idsOf(text: string, room: number, isChat = false): number[] | null {
    return text.length > room * MOST_CHARACTERS_A_TOKEN ? null : this.#tokenizer.idsOf(text, isChat);
  }

  #tokensOf(messages: Message[], room: number): number[] | null {
    return this.#idsOf(this.#writeChat?.(messages) as string, room, true);
  }

  /** A token that begins every text stays. */
  #ending(text: string, count: number): number[] {
    const tokens = this.#tokenizer.idsOf(text.slice(-count * MOST_CHARACTERS_A_TOKEN));
    const first = this.#tokenizer.idsOf("").filter((token, place) => token === tokens[place] && place < count - 1);
    return [...first, ...tokens.slice(first.length).slice(first.length - count)];
  }

  /** What the system said stays whole. The oldest turns go, and then the start of the last question. */
  #latest(messages: Message[], room: number, count: number): number[] {
    const opening = messages.findIndex(({ role }) => role !== "system");
    const turns = messages.flatMap(({ role }, place) => (role === "user" ? place : [])).slice(-count);
    const last = turns.at(-1) ?? refuseSystem(room);
    const from = (first: number, cut = 0): number[] | null => {
      const [question, ...rest] = messages.slice(first) as [Message, ...Message[]];
      const content = question.content.slice(cut).replace(/^[\udc00-\udfff]/, "");
      return this.#tokensOf([...messages.slice(0, opening), { ...question, content }, ...rest], room);
    };
    const { length } = (messages[last] as Message).content;
    const shortened = (most: number): number[] | null => firstWithin(most, length, (cut) => from(last, cut));
    const whole = firstWithin(count, turns.length, (turn) => from(turns[turn] as number));
    return whole ?? shortened(count) ?? shortened(room) ?? refuseSystem(room);
  }

  async #messagesIn(input: unknown): Promise<Message[]> {
    if (!Array.isArray(input) || !input.length || !input.every(isMessage)) {
      refuse('The input must be a string, or an array of messages such as { role: "user", content: "Hello" }.');
    }
    if (!this.#chat) refuse("The model has no chat template. Give it a string to go on from.");
    this.#writeChat ??= (await import("./chat").catch(notFetched)).chatWriter(this.#chat);
    return input;
  }
}

/** Of so many prompts, each shorter than the one before, the first that has at most `most` tokens. It is found by halving. */
function firstWithin(most: number, count: number, promptAt: (place: number) => number[] | null): number[] | null {
  let found = null;
  for (let [low, high] = [0, count]; low < high; ) {
    const middle = (low + high) >> 1;
    const tokens = promptAt(middle);
    if (tokens && tokens.length <= most) [found, high] = [tokens, middle];
    else low = middle + 1;
  }
  return found;
}

const refuseSystem = (room: number): never =>
  refuse(`Even with its question cut, the chat is past the model's ${room} tokens. Shorten its other messages.`);

function refuseLength(count: number | null, room: number): never {
  const found = count === null ? "is far too long" : `has ${count} tokens`;
  return refuse(
    `The prompt ${found}, and the model has room for ${room}. Shorten it, or give the option truncate: true.`,
  );
}
