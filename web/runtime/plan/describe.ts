// A plan as text, for the option `debug`.
import { showShape } from "../arrays.js";
import { allSteps, type Kernel } from "./fusion.js";
import { courseOf, innermost } from "./loops.js";
import type { Plan } from "./plan.js";
import type { Step } from "./schedule.js";
import { isImmediate, type Storage, type Tensor } from "./tensor.js";

const indented = (text: string): string => text.replace(/^(?=.)/gm, "  ");

export async function describePlan(plan: Plan, sourceOf: (kernel: Kernel) => Promise<string>): Promise<string> {
  const sources = new Map<Kernel, string>();
  for (const kernel of plan.kernels.flatMap(innermost)) sources.set(kernel, await sourceOf(kernel));
  const numbers = new Map<Storage, number>();

  function nameOf(storage: Storage): string {
    if (!numbers.has(storage)) numbers.set(storage, numbers.size);
    return storage.buffer?.name ?? `t${numbers.get(storage)}`;
  }

  function show(x: Tensor): string {
    return isImmediate(x) ? String(x.storage.values?.[x.offset]) : `${nameOf(x.storage)}${showShape(x.shape)}`;
  }

  function describeStep(step: Step): string {
    const verb = step.kind === "elementwise" ? step.formula : `${step.kind}${"reducer" in step ? step.reducer : ""}`;
    const inputs = step.inputs.map(show).join(", ");
    const { node, op } = step.origin;
    return `${show(step.output)} = ${verb}(${inputs})  // ${op} ${node}`;
  }

  function describeKernels({ kernels }: Plan): string {
    const each = kernels.map((kernel, index) => {
      if (kernel.head?.kind === "loop") {
        const { count, body } = courseOf(kernel.head);
        return `kernel ${index}: the loop ${kernel.head.origin.node}, ${count} times\n${indented(describeKernels(body))}`;
      }
      const steps = allSteps(kernel).map(describeStep).join("\n");
      const stored = kernel.stores.map(({ storage }) => nameOf(storage)).join(", ");
      return `kernel ${index}, which stores ${stored}\n${indented(`${steps}\nsource:\n${indented(sources.get(kernel) ?? "")}`)}`;
    });
    return each.join("\n");
  }

  const feeds = plan.feeds.map(nameOf).join(", ") || "nothing";
  const kernels = describeKernels(plan);
  return `A plan from ${feeds} to ${plan.results.map(show).join(", ") || "nothing"}\n${indented(kernels)}`;
}
