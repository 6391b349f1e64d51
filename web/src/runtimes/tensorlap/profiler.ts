// The library's own timings as a run stores them. A fused kernel counts for the node that the others were fused into.
import type { Inputs, Model } from "../../../runtime";
import type { KernelStep, Manifest, Profile, Transfer } from "../../api/types";
import { inRounds, rounded } from "../../times";
import { MOST_SHAPES, nodeNamer } from "../node-names";
import type { Pause } from "../runtime";
import { storableProfile } from "../storable-profile";

const MOST_OPS_NAMED = 4;

type Round = Awaited<ReturnType<Model["profile"]>>;
type Step = Round["steps"][number];

const bytesOf = (shapes: readonly (readonly number[])[]): number =>
  shapes.reduce((sum, shape) => sum + 4 * shape.reduce((size, side) => size * side, 1), 0);

export async function profile(model: Model, manifest: Manifest, inputs: Inputs, pause: Pause): Promise<Profile> {
  const rounds: Round[] = [];
  await inRounds(async () => {
    await pause();
    rounds.push(await model.profile(inputs));
  });
  const [{ timer, readbacks }] = rounds as [Round];
  const namesOf = nodeNamer(manifest);
  const byRound = rounds.map(({ steps }) =>
    grouped(steps, (x) => JSON.stringify([x.nodes[0], x.ops, x.inputs, x.outputs])),
  );

  const steps = [...(byRound[0] ?? [])].map(([key, calls]): KernelStep => {
    const [{ nodes, ops, place, inputs: read, outputs }] = calls as [Step];
    const times = byRound.map((round) => rounded((round.get(key) ?? []).reduce((sum, { ms }) => sum + ms, 0)));
    const stored = (shapes: Step["inputs"]): number[][] => shapes.slice(0, MOST_SHAPES).map((shape) => [...shape]);
    return {
      ...namesOf(nodes[0] ?? "", ops[0] ?? ""),
      kernel: [
        ...ops.slice(0, MOST_OPS_NAMED).map((op) => op.replace(/^_/, "")),
        ...(ops.length > MOST_OPS_NAMED ? ["…"] : []),
      ].join(" + "),
      calls: calls.length,
      place,
      inputs: stored(read),
      outputs: stored(outputs),
      output_bytes: bytesOf(outputs),
      live_bytes: calls.reduce((most, { liveBytes }) => Math.max(most, liveBytes), 0),
      cpu_ms: place === "cpu" ? times : times.map(() => 0),
      gpu_ms: place === "gpu" ? times : [],
    };
  });

  const transfer = (kind: Transfer["kind"], node: string | null, sizes: number[]): Transfer => ({
    kind,
    node,
    count: sizes.length,
    bytes: sizes.reduce((sum, bytes) => sum + bytes, 0),
  });
  const sizesOf = (tensors: Inputs): number[] =>
    Object.values(tensors).flatMap(({ data, shape }) => (Array.isArray(data) ? [] : bytesOf([shape])));
  if (timer === "cpu") return storableProfile(timer, steps, []);
  return storableProfile(timer, steps, [
    transfer("upload", "(model)", sizesOf(inputs)),
    ...[...grouped(readbacks, ({ node }) => namesOf(node, "").node)].map(([node, reads]) =>
      transfer(
        "readback",
        node,
        reads.map(({ bytes }) => bytes),
      ),
    ),
    transfer("readback", null, sizesOf(await model.run(inputs))),
  ]);
}

function grouped<Item>(items: readonly Item[], keyOf: (item: Item) => string): Map<string, Item[]> {
  const groups = new Map<string, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}
