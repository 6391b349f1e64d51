import type { Backend, Device, LabExperiment } from "../api/types";
import type { Benchmark } from "../measure/schedule/benchmark";
import { planTurns } from "../measure/schedule/plan";
import { plainRecipe } from "../measure/schedule/recipe";
import { DEFAULTS, type Settings } from "../measure/schedule/settings";
import type { Experiment, Variant } from "./experiment";

const TRIALS = 3;
const USUAL_BACKENDS: readonly Backend[] = ["webgpu", "webgl", "wasm"];

export const backendsOf = (variant: Variant): readonly Backend[] => variant.backends ?? USUAL_BACKENDS;

/** Every variant at every size, smallest first. With `small`, only the smallest, once. */
export function planExperiment(
  experiment: Experiment,
  stored: LabExperiment,
  { backends, preset, trials, timeoutSeconds, label, small }: Settings,
  device: Device,
): Benchmark {
  const recipesFor = (backend: Backend) => experiment.recipes?.(backend, device.cores ?? 1) ?? plainRecipe(backend);
  const runs = experiment.sizes.slice(0, small ? 1 : undefined).flatMap((size) =>
    experiment.variants.flatMap((variant) =>
      backendsOf(variant)
        .filter((backend) => backends.includes(backend))
        .flatMap(recipesFor)
        .map((recipe) => ({
          model: null,
          experiment: stored,
          recipe,
          position: 0,
          lab: { experiment: experiment.name, variant: variant.title, size },
        })),
    ),
  );
  const settings = { ...DEFAULTS, preset, timeoutSeconds, label, trials: trials ?? (small ? 1 : TRIALS) };
  return planTurns(settings, runs, device);
}
