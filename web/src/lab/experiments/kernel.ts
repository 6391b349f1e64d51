import type { Tensor, TensorInfo } from "@tensorflow/tfjs-core";
import type { Tf } from "../../../loader/tfjs/library";
import { fastestVariant } from "../conclusions";
import type { Experiment, Values, Variant } from "../experiment";
import { at, product } from "../plain";

const [RED, GREEN, BLUE] = [0.299, 0.587, 0.114];
const [THUMBNAIL, WORKGROUP] = [64, 64];
const atSize = (side: number): string => `for a picture of ${side}×${side}`;

/** A sun over hills, as RGBA. */
function picture(side: number, seed: number): Int32Array {
  const pixels = new Int32Array(4 * side * side);
  for (let index = 0; index < side * side; index++) {
    const [x, y] = [(index % side) / side, Math.floor(index / side) / side];
    let colour = [60 + 170 * y, 130 + 90 * y, 235];
    if (Math.hypot(x - 0.7 + 0.3 * seed, y - 0.28) < 0.14) colour = [255, 205, 60];
    if (y > 0.58 + 0.09 * Math.sin(7 * x + 1)) colour = [70, 160, 90];
    if (y > 0.78 + 0.07 * Math.sin(5 * x + 4)) colour = [150, 50, 40];
    pixels.set([...colour, 255], 4 * index);
  }
  return pixels;
}

const expected = (pixels: Values): Float64Array => product(pixels, [RED, GREEN, BLUE, 0], 4);

const inJavaScript: Variant = {
  title: "JavaScript",
  backends: ["cpu"],
  prepare: (_, side) => (pixels) => {
    const grey = new Float32Array(side * side);
    for (let to = 0, from = 0; to < grey.length; to++, from += 4) {
      grey[to] = RED * at(pixels, from) + GREEN * at(pixels, from + 1) + BLUE * at(pixels, from + 2);
    }
    return grey;
  },
  expected,
};

const asTensorOperations: Variant = {
  title: "tensor operations",
  prepare(tf, side) {
    const weights = tf.tensor1d([RED, GREEN, BLUE, 0]);
    return (pixels) => tf.sum(tf.mul(tf.tensor(pixels, [side, side, 4], "int32"), weights), 2);
  },
  expected,
};

function ownKernel(title: string, backend: "webgl" | "webgpu", program: (side: number) => object): Variant {
  const method = backend === "webgl" ? "runWebGLProgram" : "runWebGPUProgram";
  const run = (tf: Tf, side: number, image: Tensor): TensorInfo =>
    Reflect.get(tf.backend(), method).call(tf.backend(), program(side), [image], "float32");
  return {
    title,
    backends: [backend],
    prepare: (tf, side) => (pixels) =>
      tf.engine().makeTensorFromTensorInfo(run(tf, side, tf.tensor(pixels, [side, side, 4], "int32"))),
    expected,
  };
}

const glsl = ownKernel("our GLSL kernel", "webgl", (side) => ({
  variableNames: ["X"],
  outputShape: [side, side],
  userCode: `
    void main() {
      ivec2 p = getOutputCoords();
      vec3 colour = vec3(getX(p.x, p.y, 0), getX(p.x, p.y, 1), getX(p.x, p.y, 2));
      setOutput(dot(colour, vec3(${RED}, ${GREEN}, ${BLUE})));
    }`,
}));

const wgsl = ownKernel("our WGSL kernel", "webgpu", (side) => ({
  shaderKey: "grey",
  variableNames: ["X"],
  outputShape: [side, side],
  size: true,
  workgroupSize: [WORKGROUP, 1, 1],
  dispatchLayout: { x: [0, 1] },
  dispatch: [Math.ceil((side * side) / WORKGROUP), 1, 1],
  getUserCode: () => `
    fn main(index : i32) {
      if (index < uniforms.size) {
        let colour = vec3<f32>(f32(X[4 * index]), f32(X[4 * index + 1]), f32(X[4 * index + 2]));
        setOutputAtIndex(index, dot(colour, vec3<f32>(${RED}, ${GREEN}, ${BLUE})));
      }
    }`,
}));

export const kernel: Experiment = {
  name: "kernel",
  question: "Is my own kernel worth writing?",
  about: "RGBA to grey: in a JavaScript loop, as tensor operations, and as one shader of our own for each GPU backend.",
  sizes: [THUMBNAIL, 256, 1024],
  sizeTitle: "Side of the picture",
  atSize,
  input: picture,
  variants: [inJavaScript, asTensorOperations, glsl, wgsl],
  exhibit: {
    kind: "picture",
    of: (grey, side) =>
      Array.from({ length: THUMBNAIL ** 2 }, (_, index) =>
        Math.round(at(grey, (side / THUMBNAIL) * (Math.floor(index / THUMBNAIL) * side + (index % THUMBNAIL)))),
      ),
  },
  conclude: (points) => fastestVariant(points, atSize),
};
