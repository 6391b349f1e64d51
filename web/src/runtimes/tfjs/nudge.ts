// Makes the cpu backend round as another backend might. Inputs may be whole numbers, so it is results that are nudged.
import type { KernelConfig, TensorInfo } from "@tensorflow/tfjs-core";
import type { Tf } from "../../../loader/tfjs/library";

/** Those whose last digits vary between backends. The rest are exact: a model may rely on `x == max(x)`. */
const INEXACT = new Set(
  `AvgPool AvgPool3D BatchMatMul Conv2D Conv2DBackpropInput Conv3D Cos CropAndResize Cumsum DepthwiseConv2dNative Einsum
  Elu Erf Exp FusedBatchNorm FusedConv2D FusedDepthwiseConv2D _FusedMatMul Log Log1p Mean Pow Prod RealDiv
  ResizeBilinear Rsqrt Selu Sigmoid Sin Softmax Softplus Sqrt Sum Tanh UnsortedSegmentSum`.split(/\s+/),
);

/** Moves each result by a random share of up to `size`. The opposite size moves each the other way. Returns how to undo it. */
export function nudgeKernels(tf: Tf, size: number, seed: number): () => void {
  let state = seed;
  const noise = (): number => {
    state = (Math.imul(state, 1664525) + 1013904223) | 0;
    return state / 2 ** 31;
  };
  const nudged = (result: TensorInfo): TensorInfo => {
    if (result.dtype !== "float32") return result;
    const backend = tf.backend();
    const values = backend.readSync(result.dataId) as Float32Array;
    // A whole number is exact on every backend, and may be a count or an index.
    const moved = values.map((value) => (Number.isInteger(value) ? value : value * (1 + size * noise())));
    backend.disposeData(result.dataId);
    return { ...result, dataId: backend.write(moved, result.shape, result.dtype) };
  };
  const replace = (kernel: KernelConfig): void => {
    tf.unregisterKernel(kernel.kernelName, "cpu");
    tf.registerKernel(kernel);
  };
  const sound = tf.getKernelsForBackend("cpu").filter(({ kernelName }) => INEXACT.has(kernelName));
  for (const kernel of sound)
    replace({ ...kernel, kernelFunc: (given) => nudged(kernel.kernelFunc(given) as TensorInfo) });
  return () => {
    for (const kernel of sound) replace(kernel);
  };
}
