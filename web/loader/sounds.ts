// From any sound to one channel of samples at a model's rate. Only a page can decode a recording, so this runs there.
import { messageOf } from "../runtime/errors";
import { kindOf } from "../runtime/inputs";
import type { Snapshot } from "./snapshot";
import type { Task } from "./task";
import { refuse } from "./values";

type Needs = Pick<Task & { name: "audio-classification" }, "sampling_rate" | "shortest" | "longest">;

const GIVE_A_SOUND = "Give a File or Blob, an AudioBuffer, a Float32Array, or { array, sampling_rate }.";
/** So large a file is too long for any model, and decoding it would use up the memory. */
const LARGEST_FILE = 2 ** 30;
const [LOWEST_RATE, HIGHEST_RATE] = [1000, 768_000];
/** Of the low-pass filter: how far it reaches each way, in periods of its own, and where it cuts, as a share of the lower rate's half. */
const [REACH, ROLLOFF] = [16, 0.97];
/** Between two periods, the filter is tabled at so many places. */
const FINENESS = 512;
/** Then the page is let draw. */
const SAMPLES_AT_ONCE = 2 ** 17;

export async function snapshotOf(given: unknown, needs: Needs): Promise<Snapshot> {
  // `predict` takes its input by name too.
  const sound =
    kindOf(given) === "Object" && "audio" in (given as object) ? (given as { audio: unknown }).audio : given;
  const { samples, rate } =
    sound instanceof Blob ? await decoded(sound, needs.sampling_rate) : samplesIn(sound, needs.sampling_rate);
  const seconds = samples.length / rate;
  const [least = 0, most = 0] = [needs.shortest, needs.longest].map((count) => count / needs.sampling_rate);
  if (!seconds) refuse("The sound is empty. Give a longer one.");
  if (seconds < least)
    refuse(`The sound lasts ${seconds.toPrecision(2)} s, and the model needs ${least} s. Give a longer one.`);
  if (seconds > most)
    refuse(`The sound lasts ${Math.ceil(seconds)} s, and the model takes up to ${most} s. Cut it into parts.`);
  return { input: await resampled(samples, rate, needs.sampling_rate), pictures: [], sources: new Map() };
}

interface Mono {
  samples: Float32Array;
  rate: number;
}

/** The browser resamples it too. */
async function decoded(file: Blob, rate: number): Promise<Mono> {
  if (typeof OfflineAudioContext === "undefined") refuse("Only a page can decode a recording. Here, give its samples.");
  if (file.size > LARGEST_FILE) refuse("The recording is larger than 1 GiB. Cut it into parts.");
  const buffer = await new OfflineAudioContext(1, 1, rate)
    .decodeAudioData(await file.arrayBuffer())
    .catch((error) => refuse(`The input cannot be read as a sound: ${messageOf(error)}. Give a WAV or MP3 file.`));
  return mixedDown(buffer);
}

function mixedDown(buffer: AudioBuffer): Mono {
  const samples = new Float32Array(buffer.length);
  for (let channel = 0; channel < buffer.numberOfChannels; channel++) {
    const own = buffer.getChannelData(channel);
    for (let at = 0; at < own.length; at++)
      samples[at] = (samples[at] as number) + (own[at] as number) / buffer.numberOfChannels;
  }
  return { samples, rate: buffer.sampleRate };
}

/** A copy. */
function samplesIn(sound: unknown, usualRate: number): Mono {
  if (kindOf(sound) === "AudioBuffer") return mixedDown(sound as AudioBuffer);
  const isWithRate = kindOf(sound) === "Object";
  const { array, sampling_rate: rate } = (isWithRate ? sound : { array: sound, sampling_rate: usualRate }) as Record<
    string,
    unknown
  >;
  const kind = kindOf(array);
  if (/^(Int|Uint)\d+Array$/.test(kind))
    refuse(`The samples are of the type ${kind}. Divide them into floats from -1 to 1.`);
  if (!/^(Float\d+)?Array$/.test(kind))
    refuse(`The input is of the type ${kindOf(sound)}, and is no sound. ${GIVE_A_SOUND}`);
  if (typeof rate !== "number" || !(rate >= LOWEST_RATE && rate <= HIGHEST_RATE)) {
    refuse(`The sampling_rate is ${rate}. Give the number of samples in a second, such as 44100.`);
  }
  const samples = Float32Array.from(array as number[]);
  if (!samples.every(Number.isFinite)) refuse("The samples must be finite numbers, of one channel.");
  return { samples, rate };
}

/** By a sinc filter in a Hann window. Without that, a tone above the new rate's half would come back as a lower one. */
async function resampled(samples: Float32Array, from: number, to: number): Promise<Float32Array> {
  if (from === to) return samples;
  const filter = new Float32Array(REACH * FINENESS + 2).map((_, place) => {
    const angle = (Math.PI * place) / FINENESS;
    return place ? (Math.sin(angle) / angle) * Math.cos(angle / REACH / 2) ** 2 : 1;
  });
  const cutoff = ROLLOFF * Math.min(to / from, 1);
  const sampleAt = (index: number): number => {
    const centre = (index * from) / to;
    const last = Math.min(centre + REACH / cutoff, samples.length - 1);
    let sum = 0;
    for (let at = Math.max(Math.ceil(centre - REACH / cutoff), 0); at <= last; at++) {
      sum += (samples[at] as number) * (filter[Math.round(Math.abs(at - centre) * cutoff * FINENESS)] as number);
    }
    return sum * cutoff;
  };
  const result = new Float32Array(Math.ceil((samples.length * to) / from));
  for (let index = 0; index < result.length; index++) {
    if (index % SAMPLES_AT_ONCE === SAMPLES_AT_ONCE - 1) await new Promise((resolve) => setTimeout(resolve));
    result[index] = sampleAt(index);
  }
  return result;
}
