// Checks and times a model that writes, by leading it along the tokens that Python wrote. No near tie can then change its
// course, and every token passes through its cache. The converter's generation/checking.py writes the cases.
import type { Following, WritingSteps } from "../../../loader/tasks/steps";
import type { Model, Pace } from "../../api/types";
import { median, rounded } from "../../times";
import { type Finding, inputOf, openCases, type RawCase, shown, type WholeWay, worstOf } from "./raw-cases";
import type { Surroundings, Task } from "./setup";

const MOST_ROUNDS = 3;
/** Whisper hears 30 s at once, in which people say about so many tokens. */
const [WINDOW_SECONDS, TOKENS_A_WINDOW] = [30, 100];

interface Case extends RawCase {
  prompt: number[];
  /** By the decoder, or else by the encoder. */
  tokens_read: number;
  written: number[];
  text: string;
  /** What errors are a share of. */
  scale: number;
  /** For each token that was written, some of the logits. */
  steps: { places: number[]; values: number[] }[];
}

export async function followCases(model: Model, task: Task, clockMs: number, around: Surroundings): Promise<WholeWay> {
  const [cases, steps] = await openCases<Case, WritingSteps>(model, around);
  const hears = "pcm" in (cases[0] as Case).input;
  const begin = (each: Case): Promise<Following> => steps.follow(inputOf(each), hears ? {} : { reuseCache: false });

  async function findingFor(each: Case): Promise<Finding> {
    const following = await begin(each);
    // Whisper's prompt has the language that it detects, which in babble is a near tie.
    if (hears) following.prompt.splice(0, Infinity, ...each.prompt);
    if (String(following.prompt) !== String(each.prompt)) {
      return { error: null, problem: `starts from the tokens ${shown(following.prompt)}, not ${shown(each.prompt)}` };
    }
    const text = following.textOf(each.written);
    if (text !== each.text) return { error: null, problem: `is spelt ${shown(text)}, not ${shown(each.text)}` };
    return findingAlong(following, each, model.manifest.reference.rms_tolerance ?? Infinity, around);
  }

  const { tolerance } = model.manifest.reference;
  const check = task.isFirstTrial ? await worstOf(cases, findingFor, tolerance, model) : undefined;
  if (check?.problem) return { check };
  const times = await timesOf(cases[0] as Case, begin, task.method.samplingBudgetMs, around);
  const [first = 0, token = 0] = times.map((ms) => Math.max(ms, clockMs));
  const pace: Pace = {
    first_token_ms: rounded(first),
    prompt_ms: hears ? null : rounded(first / (cases[0] as Case).tokens_read),
    token_ms: rounded(token),
    sound_ms: hears ? rounded((first + TOKENS_A_WINDOW * token) / WINDOW_SECONDS) : null,
  };
  return { check, pace };
}

async function findingAlong(following: Following, each: Case, mostRms: number, around: Surroundings): Promise<Finding> {
  let error = 0;
  for (const [count, { places, values }] of each.steps.entries()) {
    await around.breathe("check");
    const before = each.written.slice(0, count);
    const scores = await following.scoresAfter(before);
    const misses = places.map((place, at) => Math.abs((scores[place] as number) - (values[at] as number)) / each.scale);
    const rms = Math.hypot(...misses) / Math.sqrt(misses.length);
    if (!(rms <= mostRms && rms < Infinity)) {
      return { error: null, problem: `has logits that are off by ${shown(rms)} at token ${count + 1}` };
    }
    const best = scores[await following.bestAfter(before)] as number;
    const shortfall = (scores.reduce((most, score) => Math.max(most, score)) - best) / each.scale;
    error = Math.max(error, shortfall, ...misses);
  }
  return { error, problem: null };
}

/** To the first token, and from each to the next. The first round plans and compiles, and is left out. */
async function timesOf(
  each: Case,
  begin: (each: Case) => Promise<Following>,
  budgetMs: number,
  { now, breathe }: Surroundings,
): Promise<[first: number, token: number]> {
  const rounds: [number, number][] = [];
  let spent = 0;
  while (rounds.length <= MOST_ROUNDS && spent <= budgetMs) {
    await breathe("steady");
    const start = now();
    const following = await begin(each);
    await following.bestAfter([]);
    const first = now();
    const count = rounds.length ? each.written.length : 1;
    for (let length = 1; length <= count; length++) await following.bestAfter(each.written.slice(0, length));
    if (rounds.length) spent += now() - start;
    rounds.push([first - start, (now() - first) / count]);
  }
  const warm = rounds.slice(1);
  return [median(warm.map(([first]) => first)), median(warm.map(([, token]) => token))];
}
