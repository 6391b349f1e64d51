// The first node at which a backend parts from Python, or from the cpu backend.
import type { Divergence, DivergentNode } from "../../api/types";
import type { NodeValues } from "../../runtimes/runtime";
import { downloadIntermediates, type Expected } from "./bundle";
import { passed, toleranceFor, worstOutput } from "./compare";
import type { OfModel, Surroundings, Task } from "./setup";
import { startUp } from "./tasks";
import { marked, type Probe } from "./unsteady";

const MOST_SAMPLES = 3;

/** For the first samples, every node's outputs, with their unsteady values marked. */
export async function runCapture(probe: Probe, around: Surroundings): Promise<Expected[][]> {
  const { examples } = await startUp(probe.task, around);
  const samples = [];
  for (const { inputs } of examples.slice(0, MOST_SAMPLES)) {
    const capture = async (): Promise<Expected[]> => (await around.runtime.capture(inputs)).flatMap((x) => x.outputs);
    samples.push(await marked(capture, probe, around));
  }
  return samples;
}

/** With no `cpuValues` it looks for Python's, and gives null if the bundle has none. */
export async function runDivergence(
  { task, cpuValues }: { task: Task<OfModel>; cpuValues: Expected[][] | null },
  around: Surroundings,
): Promise<Divergence | null> {
  const expected = cpuValues ?? (await downloadIntermediates(task.model));
  if (!expected) return null;
  const against = cpuValues ? "cpu" : "python";
  const { examples } = await startUp(task, around);
  const tolerance = toleranceFor(task.model.manifest, around.runtime.describe());
  let tie: DivergentNode | null = null;
  // The first sample comes again, since some faults show only on a later inference.
  for (const at of [...expected.keys(), 0]) {
    await around.breathe("diverge");
    const [nodes, wanted] = [await around.runtime.capture(examples[at]?.inputs ?? []), expected[at] ?? []];
    const first = firstParting(nodes, wanted, tolerance);
    if (first) return { against, first, tie: null, failure: null };
    tie ??= firstParting(
      nodes,
      wanted.map((tensor) => ({ ...tensor, unsteady: undefined })),
      tolerance,
    );
  }
  return { against, first: null, tie, failure: null };
}

function firstParting(
  nodes: readonly NodeValues[],
  expected: readonly Expected[],
  tolerance: number,
): DivergentNode | null {
  const byName = new Map(expected.map((tensor) => [tensor.name, tensor]));
  for (const { outputs, ...node } of nodes) {
    for (const found of outputs) {
      const wanted = byName.get(found.name);
      if (!wanted) continue;
      const { error, problem } = worstOutput([[found]], [{ outputs: [wanted] }]);
      if (!passed({ error, tolerance })) return { ...node, shape: found.shape, error, problem };
    }
  }
  return null;
}
