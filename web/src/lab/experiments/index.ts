import type { Experiment } from "../experiment";
import { fusion } from "./fusion";
import { kernel } from "./kernel";
import { matmul } from "./matmul";
import { minibatches } from "./minibatches";
import { preprocessing } from "./preprocessing";
import { training } from "./training";
import { transfers } from "./transfers";
import { twoModels } from "./two-models";

export const EXPERIMENTS: readonly Experiment[] = [
  matmul,
  transfers,
  minibatches,
  fusion,
  preprocessing,
  kernel,
  twoModels,
  training,
];

export const findExperiment = (name: string | undefined): Experiment | undefined =>
  EXPERIMENTS.find((each) => each.name === name);
