// A backend that has started, with what comes with it.
import type { Exchange } from "./exchange.js";
import type { Backend } from "./run/backend.js";

export interface Started {
  backend: Backend;
  /** If the backend is on WebGPU. */
  exchange?: Exchange;
  /** If it is not, though the browser has WebGPU and no other backend was asked for. */
  device?: GPUDevice;
  /** To be told of each call of the model, so that timing the device can wait for a lull. */
  onCall?(call: Promise<unknown>): void;
}
