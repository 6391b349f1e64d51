// What the adapters share on WebGPU.
import { probeWebgpu, type Renderer } from "../../loader/renderers";
import { Fault } from "./runtime";

export const requireWebgpu = (): Promise<Renderer> =>
  probeWebgpu().catch((error: Error) => {
    throw new Fault("missing", error.message);
  });

export const whenLost = (device: GPUDevice): Promise<Fault> =>
  device.lost.then(({ message }) => new Fault("lost", `The WebGPU device was lost${message ? `: ${message}` : ""}`));
