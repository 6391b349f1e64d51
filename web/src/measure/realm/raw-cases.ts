// What the checks on the reference's raw cases share.
import { stepsOf } from "../../../loader/answering";
import { feeder } from "../../../loader/feeding";
import type { Run } from "../../../loader/running";
import type { Task } from "../../../loader/task";
import { messageOf } from "../../../runtime/errors";
import type { Check, Model, Trial } from "../../api/types";
import { downloadJson, downloadMetadata } from "./bundle";
import type { Surroundings } from "./setup";

export const SHOWN_LENGTH = 70;
const FULL_SCALE = 2 ** 15;

export interface RawCase {
  title: string;
  /** The first two are in base64. A sound has 16 bits a sample. */
  input: { png: string } | { pcm: string } | { value: unknown };
}

export type Finding = Pick<Check, "error" | "problem">;

export interface WholeWay extends Partial<Pick<Trial, "task_times" | "pace">> {
  check?: Check;
}

/** With the shipped loader's own steps for the model's task. */
export async function openCases<Case, Steps>(model: Model, { runtime }: Surroundings): Promise<[Case[], Steps]> {
  const [cases, metadata] = await Promise.all([
    downloadJson<Case[]>(model, "tensorlap/reference-cases.json"),
    downloadMetadata(model),
  ]);
  const described = { ...model.manifest, state: [] };
  // A benchmark reports a fault, where a package would go round it.
  const runner = { run: runtime.runEntry as Run, recover: (error: unknown) => Promise.reject(error) };
  const steps = await stepsOf(described.task as Task, described, await feeder(described, metadata), metadata, runner);
  return [cases, steps as Steps];
}

const bytesOf = (base64: string): Uint8Array<ArrayBuffer> =>
  Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0));

export function inputOf({ input }: RawCase): unknown {
  if ("png" in input) return new Blob([bytesOf(input.png)]);
  if ("pcm" in input) return Float32Array.from(new Int16Array(bytesOf(input.pcm).buffer), (each) => each / FULL_SCALE);
  return input.value;
}

export async function worstOf<Case extends RawCase>(
  cases: Case[],
  findingFor: (each: Case) => Promise<Finding>,
  tolerance: number,
  { manifest }: Model,
): Promise<Check> {
  const findings = [];
  for (const each of cases) {
    const finding = await findingFor(each).catch((error): Finding => {
      if (error.code !== "input") throw error;
      return { error: null, problem: `is refused: ${oneLine(messageOf(error), 2 * SHOWN_LENGTH)}` };
    });
    findings.push({ ...finding, output: each.title });
  }
  const worst = findings.reduce((most, each) => ((each.error ?? Infinity) > (most.error ?? Infinity) ? each : most));
  const against = manifest.quantisation ? "quantised" : "python";
  return { ...worst, when: "answer", tolerance, against, loss: null, left_out: null, proves_nothing: false };
}

/** As a run can store it. */
export function oneLine(text: string, length: number): string {
  const characters = Array.from(text.replace(/[\p{C}\p{Zl}\p{Zp}]/gu, " "));
  return characters.length > length ? `${characters.slice(0, length).join("")}…` : characters.join("");
}

export const shown = (answer: unknown): string =>
  oneLine(
    JSON.stringify(answer, (_, value) =>
      typeof value === "number" && value % 1 ? Number(value.toPrecision(3)) : value,
    ),
    SHOWN_LENGTH,
  );
