// Fetches the code of a model's task, and checks what `answer` is given.
import { checkOptions } from "../runtime/options";
import { type Interface, writes } from "./description";
import type { Feeder } from "./feeding";
import type { Task } from "./task";
import type { Options, Runner, Steps, WritingSteps } from "./tasks/steps";
import { refuse } from "./values";

const classification = () => import("./tasks/classification");
const textGeneration = () => import("./tasks/text-generation");
/** Each is a file of its own, which only a model with that task fetches. */
const TASKS: Record<Task["name"], (task: Task) => Promise<{ steps(setting: never): Steps | WritingSteps }>> = {
  classification,
  "image-classification": classification,
  "text-classification": classification,
  "zero-shot-classification": () => import("./tasks/zero-shot-classification"),
  "feature-extraction": () => import("./tasks/feature-extraction"),
  "token-classification": () => import("./tasks/token-classification"),
  "question-answering": () => import("./tasks/question-answering"),
  "fill-mask": () => import("./tasks/fill-mask"),
  "object-detection": () => import("./tasks/object-detection"),
  "image-segmentation": () => import("./tasks/image-segmentation"),
  "depth-estimation": () => import("./tasks/depth-estimation"),
  "text-generation": textGeneration,
  text2text: textGeneration,
  "automatic-speech-recognition": (task) => (writes(task) ? import("./tasks/whisper") : import("./tasks/ctc")),
  "audio-classification": classification,
  tabular: () => import("./tasks/tabular"),
};

const OPTION_KINDS: Record<Steps["options"][number], string> = {
  topK: "Number",
  threshold: "Number",
  labels: "Array",
  multiLabel: "Boolean",
  hypothesisTemplate: "String",
};

export const labelsIn = (metadata: Record<string, unknown>): readonly string[] | null =>
  (metadata.tensorlap as { labels?: string[] } | undefined)?.labels ?? null;

export async function stepsOf(
  task: Task,
  { columns }: Interface,
  feeder: Feeder,
  metadata: Record<string, unknown>,
  runner: Runner,
): Promise<Steps | WritingSteps> {
  const setting = { ...feeder, task, columns, labels: labelsIn(metadata), metadata, runner };
  return (await TASKS[task.name](task)).steps(setting as never);
}

export function checkAnswerOptions(options: Options, steps: Steps): void {
  const [stray] = Object.entries(options).find(([, value]) => value !== undefined) ?? [];
  if (stray && !steps.options.length) refuse(`There is no option ${stray}. This model's task has none.`);
  checkOptions(options, Object.fromEntries(steps.options.map((name) => [name, OPTION_KINDS[name]])));
  const { topK = 1, threshold = 0 } = options;
  if (!Number.isInteger(topK) || topK < 1) refuse(`The option topK is ${topK}. Give a whole number from 1 up.`);
  if (!(threshold >= 0 && threshold <= 1)) refuse(`The option threshold is ${threshold}. Give a score from 0 to 1.`);
}
