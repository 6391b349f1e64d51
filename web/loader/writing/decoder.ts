// A model's decoder, with the tokens that its cache holds. docs/bundles.md describes the entries that it calls.
//
// It is always asked about a whole sequence, and works only what the cache lacks. So a chat's next turn, the next token and
// a cache that was lost with its GPU are all the same case.
import { TensorlapError } from "../../runtime/errors";
import type { Inputs, Tensor } from "../../runtime/index";
import type { Decoding } from "../task";
import type { Outputs, Runner } from "../tasks/steps";

/** A prompt is worked in blocks of these lengths, so that it needs few plans. Each is a whole number of a product's tiles. */
const [LONG_BLOCK, SHORT_BLOCK] = [32, 8];
/** So few tokens are quicker one by one than in a short block that may have to be planned first. */
const MOST_SINGLES = 3;

/** What the model does with a token's logit. */
export const MARKS = { free: 0, penalised: 1, banned: 2 };

export const whole = (value: number): Tensor => ({ data: Int32Array.of(value), shape: [] });
export const float = (value: number): Tensor => ({ data: Float32Array.of(value), shape: [] });
export const row = (data: Int32Array | Float32Array): Tensor => ({ data, shape: [1, data.length] });

export interface Rules {
  /** One of `MARKS` for each token. */
  marks: Int32Array;
  penalty: number;
  /** Whisper's first timestamp, if it is to write those. */
  firstTimestamp?: number;
}

export class Decoder {
  readonly #runner: Runner;
  readonly #decoding: Decoding;
  readonly #hasTimestamps: boolean;
  #cached: number[] = [];
  /** The encoder's inputs, and its outputs once it has run. */
  #source: { inputs: Inputs; length: Tensor; outputs: Outputs | null } | undefined;

  constructor(runner: Runner, decoding: Decoding, hasTimestamps = false) {
    this.#runner = runner;
    this.#decoding = decoding;
    this.#hasTimestamps = hasTimestamps;
  }

  forget(): void {
    this.#cached = [];
  }

  /** Runs the encoder, which makes so many rows of keys, and gives its outputs. */
  encode(inputs: Inputs, length: number): Promise<Outputs> {
    this.#source = { inputs, length: whole(length), outputs: null };
    this.forget();
    return this.#recovering(async () => this.#source?.outputs as Outputs);
  }

  /** Works one more block of all but the last of the tokens. False if there was none left. */
  readOn(tokens: readonly number[]): Promise<boolean> {
    return this.#recovering(() => this.#readBlock(tokens));
  }

  /** The likeliest token to follow. Nothing else leaves the backend. */
  async best(tokens: readonly number[], rules: Rules): Promise<number> {
    const token = (await this.#after(tokens, "decode", rules)).token?.data[0] as number;
    return token < 0 ? refuseNan() : token;
  }

  async scores(tokens: readonly number[], rules: Rules): Promise<Float32Array> {
    return (await this.#after(tokens, "score", rules)).scores?.data as Float32Array;
  }

  #after(tokens: readonly number[], entry: string, { marks, penalty, firstTimestamp }: Rules): Promise<Outputs> {
    const rules: Inputs = { marks: { data: marks, shape: [marks.length] }, penalty: float(penalty) };
    if (this.#hasTimestamps) rules.first_timestamp = whole(firstTimestamp ?? marks.length);
    return this.#recovering(async () => {
      while (await this.#readBlock(tokens));
      return this.#run(entry, tokens.slice(-1), 1, rules);
    });
  }

  async #readBlock(tokens: readonly number[]): Promise<boolean> {
    const cached = this.#cached;
    let shared = 0;
    while (shared < tokens.length - 1 && cached[shared] === tokens[shared]) shared++;
    cached.length = shared;
    const left = tokens.length - 1 - shared;
    if (!left) return false;
    const wanted = left > 2 * SHORT_BLOCK ? LONG_BLOCK : SHORT_BLOCK;
    const length = left <= MOST_SINGLES || shared + wanted > this.#decoding.context ? 1 : wanted;
    await this.#run("prefill", tokens.slice(shared, shared + Math.min(left, length)), length);
    return true;
  }

  /** Zeros fill the block up. No token attends to a later one, and the next call writes over them. */
  async #run(entry: string, tokens: number[], length: number, more: Inputs = {}): Promise<Outputs> {
    const block = new Int32Array(length);
    block.set(tokens);
    const inputs: Inputs = { tokens: row(block), position: whole(this.#cached.length), ...more };
    if (this.#source) inputs.source_length = this.#source.length;
    const outputs = await this.#runner.run(inputs, entry);
    this.#cached.push(...tokens);
    return outputs;
  }

  async #recovering<Result>(work: () => Promise<Result>): Promise<Result> {
    const source = this.#source;
    try {
      if (source) source.outputs ??= await this.#runner.run(source.inputs, "encode");
      return await work();
    } catch (error) {
      this.forget();
      if (source) source.outputs = null;
      await this.#runner.recover(error);
      return this.#recovering(work);
    }
  }
}

export function refuseNan(): never {
  throw new TensorlapError("input", "The model has no next token for this input: its scores are not finite.");
}
