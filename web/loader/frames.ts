// From a frame of video to the model's input without leaving the GPU, by the filter that pictures.ts has.
import type { ImagePreprocessing } from "../src/api/types";
import { LUMA } from "./pictures";
import { placement } from "./placement";

export type Frame = HTMLVideoElement | VideoFrame;

export const isFrame = (picture: unknown): picture is Frame =>
  ["[object HTMLVideoElement]", "[object VideoFrame]"].includes(Object.prototype.toString.call(picture));

const GROUP_SIDE = 8;

function shaderFor(
  { width, height, channels, channels_first, scale, offset }: ImagePreprocessing,
  isWhole: boolean,
): string {
  const levels = {
    rgb: ["rgb.r", "rgb.g", "rgb.b"],
    bgr: ["rgb.b", "rgb.g", "rgb.r"],
    grey: [`round(dot(rgb, vec3(${LUMA})))`],
  }[channels];
  const stores = levels.map((level, channel) => {
    const place = channels_first ? `${channel * width * height} + pixel` : `pixel * ${levels.length} + ${channel}`;
    const value = `${level} * f32(${scale[channel]}) + f32(${offset[channel]})`;
    return `values[${place}] = ${isWhole ? `i32(round(${value}))` : value};`;
  });
  return `struct Placement { start: vec2f, scale: vec2f, margin: vec2f, length: vec2f }
@group(0) @binding(0) var frame: texture_external;
@group(0) @binding(1) var<uniform> placement: Placement;
@group(0) @binding(2) var<storage, read_write> values: array<${isWhole ? "i32" : "f32"}>;

@compute @workgroup_size(${GROUP_SIDE}, ${GROUP_SIDE})
fn main(@builtin(global_invocation_id) id: vec3u) {
  if (id.x >= ${width} || id.y >= ${height}) { return; }
  let own = vec2f(id.xy) - placement.margin;
  var rgb = vec3f();
  if (all(own >= vec2f()) && all(own < placement.length)) {
    let centre = placement.start + (own + 0.5) * placement.scale;
    let reach = max(placement.scale, vec2(1.0));
    let first = vec2u(max(centre - reach + 0.5, vec2f()));
    let end = min(vec2u(centre + reach + 0.5), textureDimensions(frame));
    var total = vec4f();
    for (var y = first.y; y < end.y; y++) {
      for (var x = first.x; x < end.x; x++) {
        let heights = 1.0 - abs(vec2f(vec2(x, y)) + 0.5 - centre) / reach;
        let found = saturate(textureLoad(frame, vec2(x, y)));
        total += heights.x * heights.y * vec4(found.rgb + 1.0 - found.a, 1.0);
      }
    }
    rgb = round(255.0 * total.rgb / total.a);
  }
  let pixel = id.y * ${width} + id.x;
  ${stores.join("\n  ")}
}`;
}

/** The function gives a buffer that is the caller's to destroy, or null if this browser's GPU cannot take the frame. */
export async function frameResizer(
  device: GPUDevice,
  recipe: ImagePreprocessing,
  isWhole: boolean,
): Promise<(frame: Frame) => GPUBuffer | null> {
  const module = device.createShaderModule({ code: shaderFor(recipe, isWhole) });
  const compute = { module, entryPoint: "main" };
  const pipeline = await device.createComputePipelineAsync({ layout: "auto", compute }).catch(() => null);
  const { UNIFORM, STORAGE, COPY_DST, COPY_SRC } = GPUBufferUsage;
  const uniforms = device.createBuffer({ size: 32, usage: UNIFORM | COPY_DST });
  return (frame) => {
    const size =
      "videoWidth" in frame ? [frame.videoWidth, frame.videoHeight] : [frame.displayWidth, frame.displayHeight];
    let texture: GPUExternalTexture;
    try {
      if (!pipeline || size.includes(0)) return null;
      texture = device.importExternalTexture({ source: frame });
    } catch {
      return null;
    }
    const [x, y] = placement(size[0] as number, size[1] as number, recipe);
    const fields = (["start", "scale", "margin", "length"] as const).flatMap((name) => [x[name], y[name]]);
    device.queue.writeBuffer(uniforms, 0, Float32Array.from(fields));
    const bytes = 4 * recipe.width * recipe.height * recipe.scale.length;
    const buffer = device.createBuffer({ size: bytes, usage: STORAGE | COPY_SRC });
    const entries = [texture, { buffer: uniforms }, { buffer }].map((resource, binding) => ({ binding, resource }));
    const encoder = device.createCommandEncoder();
    const pass = encoder.beginComputePass();
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries }));
    pass.dispatchWorkgroups(Math.ceil(recipe.width / GROUP_SIDE), Math.ceil(recipe.height / GROUP_SIDE));
    pass.end();
    device.queue.submit([encoder.finish()]);
    return buffer;
  };
}
