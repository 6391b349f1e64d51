// A frame of video is resized by a compute shader, with a thread for each pixel of the model's input.
import type { Placement } from "../../runtime/pictures/placement";
import { LUMA } from "../../runtime/pictures/preparing";
import type { ImageSettings } from "../../runtime/pictures/settings";

type Filter = "bilinear" | "bicubic";
type Resize = (frame: HTMLVideoElement | VideoFrame, placement: Placement) => GPUBuffer | null;

const GROUP_SIDE = 8;
/** How far each reaches, and its height at the distance `x`. */
const FILTERS: Record<Filter, [reach: number, height: string]> = {
  bilinear: [1, "1.0 - x"],
  bicubic: [2, "select(-0.5 * (((x - 5.0) * x + 8.0) * x - 4.0), (1.5 * x - 2.5) * x * x + 1.0, x < vec2(1.0))"],
};

function shaderFor(image: ImageSettings, [reach, height]: [number, string], isWhole: boolean): string {
  const { channels, channels_first, scale, offset, fill = [0] } = image;
  const levels = {
    rgb: ["rgb.r", "rgb.g", "rgb.b"],
    bgr: ["rgb.b", "rgb.g", "rgb.r"],
    grey: [`round(dot(rgb, vec3(${LUMA})))`],
  }[channels];
  const stores = levels.map((level, channel) => {
    const place = channels_first ? `${channel} * size.x * size.y + pixel` : `pixel * ${levels.length} + ${channel}`;
    const filled = `select(f32(${fill[channel % fill.length]}), ${level}, isCovered)`;
    const value = `${filled} * f32(${scale[channel]}) + f32(${offset[channel]})`;
    return `values[${place}] = ${isWhole ? `i32(round(${value}))` : value};`;
  });
  return `struct Placement { own: vec2f, length: vec2f, margin: vec2f, size: vec2f }
@group(0) @binding(0) var frame: texture_external;
@group(0) @binding(1) var<uniform> placement: Placement;
@group(0) @binding(2) var<storage, read_write> values: array<${isWhole ? "i32" : "f32"}>;

fn heights(x: vec2f) -> vec2f { return ${height}; }

@compute @workgroup_size(${GROUP_SIDE}, ${GROUP_SIDE})
fn main(@builtin(global_invocation_id) id: vec3u) {
  let size = vec2u(placement.size);
  if (any(id.xy >= size)) { return; }
  let resized = vec2f(id.xy) + 0.5 - placement.margin;
  let isCovered = all(resized > vec2f()) && all(resized < placement.length);
  var rgb = vec3f();
  if (isCovered) {
    let scale = placement.own / placement.length;
    let centre = resized * scale;
    let width = ${image.resampler === "opencv" ? "vec2(1.0)" : "max(scale, vec2(1.0))"};
    let first = vec2u(max(centre - ${reach} * width + 0.5, vec2f()));
    let end = min(vec2u(centre + ${reach} * width + 0.5), textureDimensions(frame));
    var total = vec4f();
    for (var y = first.y; y < end.y; y++) {
      for (var x = first.x; x < end.x; x++) {
        let weights = heights(abs(vec2f(vec2(x, y)) + 0.5 - centre) / width);
        let found = saturate(textureLoad(frame, vec2(x, y)));
        total += weights.x * weights.y * vec4(found.rgb + 1.0 - found.a, 1.0);
      }
    }
    rgb = round(255.0 * saturate(total.rgb / total.a));
  }
  let pixel = id.y * size.x + id.x;
  ${stores.join("\n  ")}
}`;
}

export async function onWebgpu(
  device: GPUDevice,
  image: ImageSettings,
  filter: Filter,
  isWhole: boolean,
): Promise<Resize> {
  const module = device.createShaderModule({ code: shaderFor(image, FILTERS[filter], isWhole) });
  const compute = { module, entryPoint: "main" };
  const pipeline = await device.createComputePipelineAsync({ layout: "auto", compute }).catch(() => null);
  const { UNIFORM, STORAGE, COPY_DST, COPY_SRC } = GPUBufferUsage;
  const uniforms = device.createBuffer({ size: 32, usage: UNIFORM | COPY_DST });
  return (frame, [x, y]) => {
    let texture: GPUExternalTexture;
    try {
      if (!pipeline) return null;
      texture = device.importExternalTexture({ source: frame });
    } catch {
      return null;
    }
    const fields = (["own", "length", "margin", "size"] as const).flatMap((name) => [x[name], y[name]]);
    device.queue.writeBuffer(uniforms, 0, Float32Array.from(fields));
    const buffer = device.createBuffer({ size: 4 * x.size * y.size * image.scale.length, usage: STORAGE | COPY_SRC });
    const entries = [texture, { buffer: uniforms }, { buffer }].map((resource, binding) => ({ binding, resource }));
    const encoder = device.createCommandEncoder();
    const pass = encoder.beginComputePass();
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries }));
    pass.dispatchWorkgroups(Math.ceil(x.size / GROUP_SIDE), Math.ceil(y.size / GROUP_SIDE));
    pass.end();
    device.queue.submit([encoder.finish()]);
    return buffer;
  };
}
