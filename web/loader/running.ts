import type { Inputs, Output } from "../runtime/index";
import type { Predictor } from "./types";

/** A shipped model, loaded on either runtime. */
export interface RunningModel extends Pick<Predictor<never, never>, "runtime" | "backend" | "reset" | "dispose"> {
  metadata: Record<string, unknown>;
  /** Set if inputs are best left in its buffers. */
  device?: GPUDevice;
  /** It carries the model's state itself. */
  run(inputs: Inputs): Promise<Record<string, Output>>;
}
