// A second look at answers that differ from the cpu backend's, leaving out the values that rounding decides.
import type { Check, LeftOut } from "../../api/types";
import { Fault, type HostTensor } from "../../runtimes/runtime";
import type { Expected } from "../realm/bundle";
import { passed, worstOutput } from "../realm/compare";

/** `answers[i]` is what `checks[i]` judged. They are not run again, which would lose a fault that comes and goes. */
export function withoutNearTies(checks: Check[], answers: HostTensor[][][], samples: Expected[][]): Check[] {
  const examples = samples.map((outputs) => ({ outputs }));
  const judged = checks.map((check, at) => {
    const given = answers[at] ?? [];
    if (passed(check) || check.when === "answer") return check;
    return { ...check, ...worstOutput(given, examples), left_out: leftOut(samples.slice(0, given.length)) };
  });
  const unproven = samples[0]?.find((_, index) => isMostlyUnsteady(samples.flatMap((outputs) => outputs[index] ?? [])));
  if (unproven && judged.every(passed)) {
    throw new Fault(
      "unsteady",
      `The samples prove nothing. The answers differ from the cpu backend's, but rounding decides most of ${unproven.name}`,
    );
  }
  return judged;
}

function leftOut(samples: Expected[][]): LeftOut | null {
  const { values, total } = count(samples.flat());
  const void_samples = samples.flatMap((outputs, at) => (outputs.some((x) => isMostlyUnsteady([x])) ? at : []));
  return values ? { values, total, void_samples } : null;
}

function isMostlyUnsteady(tensors: Expected[]): boolean {
  const { values, total } = count(tensors);
  return values > total / 2;
}

function count(tensors: Expected[]): Pick<LeftOut, "values" | "total"> {
  let [values, total] = [0, 0];
  for (const { unsteady, values: all } of tensors) {
    const size = unsteady === "shape" ? all.length || 1 : all.length;
    values += unsteady === "shape" ? size : (unsteady?.places.length ?? 0);
    total += size;
  }
  return { values, total };
}
