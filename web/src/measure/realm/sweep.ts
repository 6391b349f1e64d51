// The same items fed one at a time, queued without waiting, and as one batch, at growing sizes.
import type { Sweep, SweepPoint } from "../../api/types";
import { asFault, type HostTensor, type Infer } from "../../runtimes/runtime";
import { inRounds, median } from "../../times";
import type { Example, Expected } from "./bundle";
import { passed, toleranceFor, worstOutput } from "./compare";
import type { OfModel, Surroundings, Task } from "./setup";
import { startWarm, timed } from "./tasks";

const SIZES = [1, 4, 16, 64, 256];
/** A way of feeding is given up once it takes this long, since the next size would take four times as long. */
const LONG_MS = 250;
const MOST_VALUES = 2 ** 24;

type Feeding = SweepPoint["feeding"];

/** Prepares, untimed, the work for some items; and says what its answers must be. */
type Feed = (
  infer: Infer,
  items: Example[],
) => { work(): Promise<HostTensor[][]>; expected: Pick<Example, "outputs">[] };

const FEEDS: Record<Feeding, Feed> = {
  single: (infer, items) => ({
    async work() {
      const answers = [];
      for (const { inputs } of items) answers.push(await infer(inputs));
      return answers;
    },
    expected: items,
  }),
  queued: (infer, items) => ({ work: () => Promise.all(items.map(({ inputs }) => infer(inputs))), expected: items }),
  batched(infer, items) {
    const inputs = stacked(items.map((item) => item.inputs));
    return { work: async () => [await infer(inputs)], expected: [{ outputs: stacked(items.map((x) => x.outputs)) }] };
  },
};

export async function runSweep(task: Task<OfModel>, around: Surroundings): Promise<Sweep> {
  const { infer, examples: stored } = await startWarm(task, around);
  const examples = stored.map((each, at) => ({ ...each, outputs: task.cpuAnswers?.[at] ?? each.outputs }));
  const alike = examples.filter((each) => shapesOf(each) === shapesOf(examples[0]));
  const tolerance = toleranceFor(task.model.manifest, around.runtime.describe());
  const valuesEach = (alike[0]?.inputs ?? []).reduce((sum, { values }) => sum + values.length, 0);
  const isBatchFree = task.model.manifest.inputs.every(({ shape }) => shape?.[0] === null);
  const sweep: Sweep = {
    points: [],
    unbatched: isBatchFree ? null : "The model's batch size is fixed. To try batches, convert it with that size free.",
  };

  async function measure(feeding: Feeding, size: number): Promise<SweepPoint> {
    const items = Array.from({ length: size }, (_, at) => alike[at % alike.length] as Example);
    const { work, expected } = FEEDS[feeding](infer, items);
    await around.breathe("sweep");
    // The rest of the samples only give the outputs their scale, as in a trial.
    const { error } = worstOutput(await work(), [...expected, ...examples]);
    const samples_ms: number[] = [];
    await inRounds(async () => {
      await around.breathe("sweep");
      samples_ms.push((await timed(around.now, work))[1]);
    });
    await around.runtime.checkHealth();
    return { feeding, size, samples_ms, matches: passed({ error, tolerance }) };
  }

  for (const feeding of ["single", "queued", ...(isBatchFree ? (["batched"] as const) : [])] as const) {
    for (const size of SIZES.filter((size) => size === 1 || size * valuesEach <= MOST_VALUES)) {
      try {
        const point = await measure(feeding, size);
        sweep.points.push(point);
        if (!point.matches || median(point.samples_ms) > LONG_MS) break;
      } catch (error) {
        if (feeding !== "batched") throw error;
        return { ...sweep, unbatched: `A batch of ${size} failed: ${asFault(error).reason}` };
      }
    }
  }
  return sweep;
}

const shapesOf = (example?: Example): string => JSON.stringify(example?.inputs.map(({ shape }) => shape));

/** Each item's tensors, joined along the first axis. */
function stacked(items: readonly Expected[][]): Expected[] {
  return (items[0] ?? []).map((lone, index) => {
    const all = items.map((item) => item[index] ?? lone);
    const first = { ...lone, unsteady: stackedMarks(all) };
    const rows = all.reduce((sum, { shape }) => sum + (shape[0] ?? 1), 0);
    const shape = items.length > 1 ? [rows, ...first.shape.slice(1)] : first.shape;
    if (Array.isArray(first.values)) return { ...first, shape, values: all.flatMap((x) => x.values as never[]) };
    const Values = first.values.constructor as Float32ArrayConstructor;
    const values = new Values(all.reduce((sum, each) => sum + each.values.length, 0));
    let offset = 0;
    for (const each of all) {
      values.set(each.values as Float32Array, offset);
      offset += each.values.length;
    }
    return { ...first, shape, values };
  });
}

function stackedMarks(all: readonly Expected[]): Expected["unsteady"] {
  const places: number[] = [];
  let [offset, reach] = [0, 0];
  for (const { unsteady, values } of all) {
    if (unsteady === "shape") return unsteady;
    for (const place of unsteady?.places ?? []) places.push(offset + place);
    [offset, reach] = [offset + values.length, Math.max(reach, unsteady?.reach ?? 0)];
  }
  return { places, reach };
}
