// A split model: each part on a backend of its own, with tensors handed on by name through JavaScript's arrays.

import type { Tf } from "../../../loader/tfjs/library";
import type { ModelFiles } from "../../../loader/tfjs/models";
import { asHostTensor, asTensors, type Loaded, loadModel } from "../../../loader/tfjs/models";
import type { Backend, Manifest, Stages } from "../../api/types";
import { inRounds, rounded } from "../../times";
import type { HostTensor, Infer, Pause } from "../runtime";
import { gpuAccess } from "./gpu-access";

export interface Chain {
  infer: Infer;
  stages(inputs: readonly HostTensor[], pause: Pause): Promise<Stages>;
}

/** Called when a part is about to run, and when it has. */
type Lap = (ended: "handover" | "part", part: number) => Promise<void>;

export async function loadChain(
  tf: Tf,
  files: readonly ModelFiles[],
  manifest: Manifest,
  backends: readonly Backend[],
): Promise<Chain> {
  const use = async (backend: Backend): Promise<unknown> => tf.getBackend() === backend || tf.setBackend(backend);
  const links: (Manifest["parts"][number] & Loaded & { backend: Backend })[] = [];
  for (const [at, part] of manifest.parts.entries()) {
    const backend = backends[at] as Backend;
    await use(backend); // weights stay on the backend that loaded them
    links.push({ ...part, backend, ...(await loadModel(tf, files[at] as ModelFiles, { ...part, layout: "graph" })) });
  }
  let handedBytes = 0;

  async function run(inputs: readonly HostTensor[], lap?: Lap): Promise<HostTensor[]> {
    const pool = new Map(inputs.map((input) => [input.name, input]));
    let answer: HostTensor[] = [];
    handedBytes = 0;
    for (const [at, part] of links.entries()) {
      for (const tensor of answer) {
        pool.set(tensor.name, tensor);
        handedBytes += 4 * tensor.values.length;
      }
      await use(part.backend);
      const feed = asTensors(
        tf,
        part.inputs.map(({ name }) => pool.get(name) as HostTensor),
      );
      if (lap) for (const tensor of feed) gpuAccess(tf)?.upload(tensor);
      await lap?.("handover", at);
      const outputs = await part.execute(feed);
      await lap?.("part", at);
      answer = await Promise.all(outputs.map((output, index) => asHostTensor(output, part.outputs[index]?.name)));
      tf.dispose([feed, outputs]);
    }
    return answer;
  }

  return {
    infer: (inputs) => run(inputs),
    async stages(inputs, pause) {
      const [parts_ms, handover_ms]: [number[][], number[]] = [links.map(() => []), []];
      await run(inputs, async () => {}); // uploads that are forced may need shaders of their own
      await inRounds(async () => {
        await pause();
        let [last, handing] = [0, 0];
        await run(inputs, async (ended, part) => {
          await gpuAccess(tf)?.idle();
          const ms = performance.now() - last;
          if (ended === "part") parts_ms[part]?.push(rounded(ms));
          else if (part > 0) handing += ms;
          last += ms;
        });
        handover_ms.push(rounded(handing));
      });
      return { parts_ms, handover_ms, handover_bytes: handedBytes };
    },
  };
}
