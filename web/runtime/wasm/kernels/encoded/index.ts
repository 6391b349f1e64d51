// The kernels for weights that are read as they are stored. plan/encoded.ts says what each computes.
import type { Kernel } from "../../../plan/fusion.js";
import type { Step } from "../../../plan/schedule.js";
import type { Call } from "../../call.js";
import { floatProduct } from "./float-product.js";
import { integerProduct } from "./integer-product.js";

export { decode } from "./decode.js";
export { round } from "./round.js";

export const encodedProduct = (call: Call, kernel: Kernel, step: Step<"encodedProduct">): Call =>
  (step.isRounded ? integerProduct : floatProduct)(call, kernel, step);
