// Speech to text by Whisper, as transformers does it. A long recording is heard in windows, by the model's own timestamps.
import type { Inputs } from "../../runtime/index";
import { checkOptions } from "../../runtime/options";
import type { Decoding, WhisperLayout } from "../task";
import type { Transcript } from "../types";
import { refuse } from "../values";
import { Decoder, float, MARKS, row, whole } from "../writing/decoder";
import { followingOn } from "../writing/following";
import { markNext } from "../writing/marks";
import { TextStream } from "../writing/text-stream";
import { markTimestamps, segmentsOf } from "../writing/timestamps";
import { tokenizerOf } from "./items";
import type { Options, Setting, Writing, WritingSteps } from "./steps";

const OPTIONS = { language: "String", task: ["transcribe", "translate"], returnTimestamps: "Boolean" };

/** A recording, in the windows that the encoder takes. One that is shorter than a window is filled up with silence. */
class Recording {
  readonly frames: number;
  readonly #samples: Float32Array;
  readonly #layout: WhisperLayout;
  /** The spectrogram's highest value, by which all its windows are scaled. */
  peak = -Infinity;

  constructor(samples: Float32Array, layout: WhisperLayout) {
    this.#samples = samples;
    this.#layout = layout;
    this.frames = Math.max(Math.floor(samples.length / layout.hop), layout.frames);
  }

  framesFrom(first: number): number {
    return Math.min(this.frames - first, this.#layout.frames);
  }

  /** A frame is centred on its place, and the sound is mirrored at its ends. */
  windowAt(first: number): Inputs {
    const { hop, frames, frame_length: frameLength } = this.#layout;
    const last = Math.max(this.#samples.length, frames * hop) - 1;
    const start = first * hop - frameLength / 2;
    const window = new Float32Array((frames - 1) * hop + frameLength);
    for (let at = 0; at < window.length; at++)
      window[at] = this.#samples[last - Math.abs(last - Math.abs(start + at))] ?? 0;
    return { source: row(window), frames: whole(this.framesFrom(first)) };
  }
}

export function steps(setting: Setting<"automatic-speech-recognition">): WritingSteps {
  const { task, runner } = setting;
  const layout = task.layout as WhisperLayout;
  const decoding = task.decoding as Decoding;
  const tokenizer = tokenizerOf(setting);
  const decoder = new Decoder(runner, decoding, true);
  const marks = new Int32Array(decoding.vocabulary);
  const isMultilingual = Object.keys(layout.languages).length > 0;
  const isWord = (token: number): boolean => token < layout.no_timestamps;
  const secondsOf = (frames: number): number => Math.round((100 * frames * layout.hop) / task.sampling_rate) / 100;

  function check(options: Options): void {
    checkOptions(options, OPTIONS);
    const { language } = options;
    if (!isMultilingual && ((language ?? "en") !== "en" || options.task === "translate")) {
      refuse("The model knows English alone. Leave out the options language and task.");
    }
    if (isMultilingual && language !== undefined && !Object.hasOwn(layout.languages, language)) {
      refuse(`The option language is ${language}. Give one of ${Object.keys(layout.languages).sort().join(", ")}.`);
    }
  }

  async function hear(recording: Recording, first: number): Promise<void> {
    const window = { ...recording.windowAt(first), peak: float(recording.peak) };
    const { loudest } = await decoder.encode(window, layout.frames / layout.frames_per_timestamp);
    recording.peak = Math.max(recording.peak, loudest?.data[0] as number);
  }

  async function loudestIn(window: Inputs): Promise<number> {
    const measuring = runner.run(window, "measure").then(({ loudest }) => loudest?.data[0] as number);
    return measuring.catch((error) => runner.recover(error).then(() => loudestIn(window)));
  }

  /** Of what the encoder has just heard. */
  async function detectLanguage(): Promise<string | undefined> {
    marks.fill(MARKS.banned);
    for (const token of Object.values(layout.languages)) marks[token] = MARKS.free;
    const best = await decoder.best(decoding.start_tokens, { marks, penalty: 1 });
    return Object.keys(layout.languages).find((code) => layout.languages[code] === best);
  }

  async function promptFor(options: Options, isTimed: boolean): Promise<{ prompt: number[]; language?: string }> {
    const ending = isTimed ? [] : [layout.no_timestamps];
    if (!isMultilingual) return { prompt: [...decoding.start_tokens, ...ending] };
    const given = options.language ?? layout.language;
    const language = given ?? (await detectLanguage());
    const purpose = layout.tasks[options.task ?? layout.task ?? (given ? "transcribe" : "")] ?? [];
    return {
      prompt: [decoding.start_tokens, layout.languages[language ?? ""] ?? [], purpose, ending].flat(),
      language,
    };
  }

  /** Gives each token but the one that ends the window. */
  async function* tokensAfter(prompt: number[], isTimed: boolean): AsyncGenerator<number> {
    const tokens = [...prompt];
    const most = Math.min(decoding.max_new_tokens, decoding.context - prompt.length);
    const firstTimestamp = isTimed ? layout.no_timestamps + 1 : undefined;
    while (tokens.length < prompt.length + most) {
      markNext(marks, tokens, prompt.length, most, decoding);
      if (isTimed) markTimestamps(marks, tokens.slice(prompt.length), layout, decoding.end_tokens[0] as number);
      const token = await decoder.best(tokens, { marks, penalty: decoding.repetition_penalty, firstTimestamp });
      if (decoding.end_tokens.includes(token)) return;
      tokens.push(token);
      yield token;
    }
  }

  function* spelt(stream: TextStream, tokens: number[]): Generator<{ text: string; token: number }> {
    for (const token of tokens) if (isWord(token)) yield { text: stream.add([token]), token };
  }

  /** A piece is given out only once its closing timestamps have come, since an unfinished one is heard again. */
  async function* windowsOf(recording: Recording, prompt: number[], stream: TextStream): Writing<Transcript["chunks"]> {
    const chunks: Transcript["chunks"] = [];
    for (let first = 0; first < recording.frames; ) {
      if (first) await hear(recording, first);
      const written: number[] = [];
      let given = 0;
      for await (const token of tokensAfter(prompt, true)) {
        yield null;
        const isPair = Math.min(token, written.at(-1) ?? 0) > layout.no_timestamps;
        written.push(token);
        if (!isPair) continue;
        yield* spelt(stream, written.slice(given));
        given = written.length;
      }
      const { segments, advance } = segmentsOf(written, recording.framesFrom(first), layout);
      yield* spelt(stream, segments.flatMap(({ tokens }) => tokens).slice(given));
      for (const { start, end, tokens } of segments) {
        const text = tokenizer.textOf(tokens.filter(isWord));
        if (text) chunks.push({ timestamp: [secondsOf(first + start), secondsOf(first + end)], text });
      }
      first += advance;
    }
    return chunks;
  }

  async function* transcribe(input: Float32Array, options: Options): Writing<Omit<Transcript, "text">> {
    check(options);
    const recording = new Recording(input, layout);
    for (let first = layout.frames; first < recording.frames; first += layout.frames) {
      recording.peak = Math.max(recording.peak, await loudestIn(recording.windowAt(first)));
      yield null;
    }
    await hear(recording, 0);
    const isTimed = Boolean(options.returnTimestamps) || recording.frames > layout.frames;
    const { prompt, language } = await promptFor(options, isTimed);
    const stream = new TextStream(tokenizer, [], decoding.tidies_spaces);
    let chunks: Transcript["chunks"];
    if (isTimed) chunks = yield* windowsOf(recording, prompt, stream);
    else for await (const token of tokensAfter(prompt, false)) yield* spelt(stream, [token]);
    const rest = stream.add([], true);
    if (rest) yield { text: rest, token: decoding.end_tokens[0] as number };
    return { ...(language && { language }), ...(options.returnTimestamps && { chunks }) };
  }

  return {
    async *write(input, options) {
      const writing = transcribe(input as Float32Array, options);
      let text = "";
      for (let step = await writing.next(); ; step = await writing.next()) {
        if (step.done) return { answer: { text, ...step.value }, isTruncated: false };
        text += step.value?.text ?? "";
        yield step.value;
      }
    },

    async follow(input, options) {
      await hear(new Recording(input as Float32Array, layout), 0);
      const following = followingOn((await promptFor(options, false)).prompt, decoder, decoding, tokenizer);
      return { ...following, textOf: (tokens) => following.textOf(tokens.filter(isWord)) };
    },
  };
}
