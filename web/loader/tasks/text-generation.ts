// Writes a text token by token: on from a prompt or a chat, or for `text2text` in answer to what an encoder has read.
import { checkOptions } from "../../runtime/options";
import { refuse } from "../values";
import type { ChatSettings } from "../writing/chat";
import { Decoder, type Rules, row } from "../writing/decoder";
import { followingOn } from "../writing/following";
import { markNext } from "../writing/marks";
import { type Prompt, Prompts } from "../writing/prompts";
import { drawn, seeded } from "../writing/sampling";
import { TextStream } from "../writing/text-stream";
import { tokenizerOf } from "./items";
import type { Options, Setting, WritingSteps } from "./steps";

const isWholeFrom = (least: number) => (value: number) => Number.isSafeInteger(value) && value >= least;

/** With what each must be. */
const NUMBERS = {
  maxNewTokens: ["a whole number from 1 up", isWholeFrom(1)],
  temperature: ["a number from 0 up", (value) => value >= 0 && value < Infinity],
  topK: ["a whole number from 0 up", isWholeFrom(0)],
  topP: ["a share above 0, up to 1", (value) => value > 0 && value <= 1],
  repetitionPenalty: ["a number above 0", (value) => value > 0 && value < Infinity],
  seed: ["a whole number from 0 up", isWholeFrom(0)],
} satisfies Record<string, [string, (value: number) => boolean]>;

function check(options: Options): void {
  const numbers = Object.fromEntries(Object.keys(NUMBERS).map((name) => [name, "Number"]));
  checkOptions(options, { ...numbers, stopStrings: "Array", reuseCache: "Boolean", truncate: "Boolean" });
  for (const [name, [wanted, holds]] of Object.entries(NUMBERS)) {
    const value = options[name as keyof typeof NUMBERS];
    if (value !== undefined && !holds(value)) refuse(`The option ${name} is ${value}. Give ${wanted}.`);
  }
  if (options.stopStrings?.some((each) => typeof each !== "string" || !each)) {
    refuse("The option stopStrings must be an array of strings, none of them empty.");
  }
}

export function steps(setting: Setting<"text-generation" | "text2text">): WritingSteps {
  const { name, decoding } = setting.task;
  const { context } = decoding;
  const tokenizer = tokenizerOf(setting);
  const [{ chat, longest }] = (setting.metadata.tensorlap as { text: [{ chat?: ChatSettings; longest: number }] }).text;
  const prompts = new Prompts(tokenizer, chat);
  const decoder = new Decoder(setting.runner, decoding);
  const marks = new Int32Array(decoding.vocabulary);

  async function begin(input: unknown, options: Options): Promise<Prompt> {
    check(options);
    const { reuseCache = true, truncate = false, maxNewTokens = decoding.max_new_tokens } = options;
    if (!reuseCache) decoder.forget();
    if (name === "text-generation") {
      return prompts.opening(input, context, truncate ? context - Math.min(maxNewTokens, context >> 1) : null);
    }
    const source = prompts.source(input, longest, truncate);
    await decoder.encode({ source: row(Int32Array.from(source.tokens)) }, source.tokens.length);
    return { ...source, tokens: [...decoding.start_tokens] };
  }

  /** Asking for any part of sampling turns it on. */
  function chooserFor({ temperature, topK, topP, seed }: Options): (tokens: number[], rules: Rules) => Promise<number> {
    const samples = decoding.samples || [temperature, topK, topP].some((each) => each !== undefined);
    if (!samples || temperature === 0 || topK === 1) return (tokens, rules) => decoder.best(tokens, rules);
    const sampling = {
      temperature: temperature ?? decoding.temperature,
      topK: topK ?? decoding.top_k,
      topP: topP ?? decoding.top_p,
      minP: decoding.min_p,
    };
    const chance = seed === undefined ? Math.random : seeded(seed);
    return async (tokens, rules) => drawn(await decoder.scores(tokens, rules), sampling, chance());
  }

  return {
    async *write(input, options) {
      const { tokens, isTruncated } = await begin(input, options);
      const promptLength = tokens.length;
      const asked =
        options.maxNewTokens ??
        (decoding.max_length ? Math.max(decoding.max_length - promptLength, 1) : decoding.max_new_tokens);
      // The last token is never read back in, so it needs no room.
      const most = Math.min(asked, context - promptLength + 1);
      const choose = chooserFor(options);
      const rules = { marks, penalty: options.repetitionPenalty ?? decoding.repetition_penalty };
      const stream = new TextStream(tokenizer, options.stopStrings ?? decoding.stop_strings, decoding.tidies_spaces);
      while (await decoder.readOn(tokens)) yield null;

      let text = "";
      for (let count = 1; ; count++) {
        markNext(marks, tokens, promptLength, most, decoding);
        const token = await choose(tokens, rules);
        const isEnd = decoding.end_tokens.includes(token);
        const piece = { text: stream.add([token], isEnd || count === most), token };
        tokens.push(token);
        text += piece.text;
        if (piece.text || !isEnd) yield piece;
        if (isEnd || stream.isStopped) return { answer: { text }, isTruncated };
        if (count === most) return { answer: { text }, isTruncated: isTruncated || most < asked };
      }
    },

    follow: async (input, options) => followingOn((await begin(input, options)).tokens, decoder, decoding, tokenizer),
  };
}
