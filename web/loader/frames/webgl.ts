// A frame of video is resized by a fragment shader. Each fragment has four values of the model's input, and finds their pixels.
import type { Placement } from "../../runtime/pictures/placement";
import { LUMA } from "../../runtime/pictures/preparing";
import type { ImageSettings } from "../../runtime/pictures/settings";
import type { Painting } from "../../runtime/run/backend";
import type { WebGlBackend } from "../../runtime/webgl/backend";
import type { Shader } from "../../runtime/webgl/shader";

type Filter = keyof typeof FILTERS;
type Resize = (frame: TexImageSource, placement: Placement) => Promise<Painting | null>;

/** How far each reaches, and its height at the distance `x`. */
const FILTERS = {
  bilinear: ["1.0", "1.0 - x"],
  bicubic: ["2.0", "x < 1.0 ? (1.5 * x - 2.5) * x * x + 1.0 : -0.5 * (((x - 5.0) * x + 8.0) * x - 4.0)"],
};
/** In area. */
const MOST_SHRINKING = 512;
const LEVELS = { rgb: "rgb[channel]", bgr: "rgb[2 - channel]", grey: `roundEven(dot(rgb, vec3(${LUMA})))` };

function bodyFor(shader: Shader, image: ImageSettings, filter: Filter, isWhole: boolean, [x, y]: Placement): string {
  const { channels, channels_first, scale, offset, fill = [0] } = image;
  const [reach, height] = FILTERS[filter];
  const pair = (name: keyof typeof x): string => `vec2(${shader.number(x[name])}, ${shader.number(y[name])})`;
  const ofChannel = (values: readonly number[]): string =>
    `vec3(${[0, 1, 2].map((channel) => shader.number(values[channel % values.length] as number))})[channel]`;
  const [columns, pixels] = [x.size, x.size * y.size].map((count) => shader.int(count));
  shader.declare(`float height(float x) { return ${height}; }`);
  shader.declare(`vec3 colour_at(vec2 resized) {
vec2 scale = ${pair("own")} / ${pair("length")};
vec2 centre = resized * scale;
vec2 width = ${image.resampler === "opencv" ? "vec2(1.0)" : "max(scale, 1.0)"};
ivec2 first = ivec2(max(centre - ${reach} * width + 0.5, 0.0));
ivec2 end = min(ivec2(centre + ${reach} * width + 0.5), textureSize(picture, 0));
vec4 total = vec4(0);
for (int y = first.y; y < end.y; y++) {
for (int x = first.x; x < end.x; x++) {
vec2 away = abs(vec2(x, y) + 0.5 - centre) / width;
vec4 found = texelFetch(picture, ivec2(x, y), 0);
total += height(away.x) * height(away.y) * vec4(found.rgb * found.a + 1.0 - found.a, 1.0);
}
}
return roundEven(255.0 * clamp(total.rgb / total.a, 0.0, 1.0));
}`);
  return `result0 = ivec4(0);
vec3 rgb;
int last = -1;
for (int index = 4 * texel; index < 4 * texel + 4; index++) {
int pixel = ${channels_first ? `index % ${pixels}` : `index / ${scale.length}`};
int channel = ${channels_first ? `min(index / ${pixels}, 2)` : `index % ${scale.length}`};
vec2 resized = vec2(pixel % ${columns}, pixel / ${columns}) + 0.5 - ${pair("margin")};
float level = ${ofChannel(fill)};
if (all(greaterThan(resized, vec2(0))) && all(lessThan(resized, ${pair("length")}))) {
if (pixel != last) { rgb = colour_at(resized); }
last = pixel;
level = ${LEVELS[channels]};
}
float value = level * ${ofChannel(scale)} + ${ofChannel(offset)};
result0 = ivec4(result0.yzw, ${isWhole ? "int(roundEven(value))" : "floatBitsToInt(value)"});
}`;
}

export function onWebgl(backend: WebGlBackend, image: ImageSettings, filter: Filter, isWhole: boolean): Resize {
  const { gl } = backend.gpu;
  const longestSide = gl.getParameter(gl.MAX_TEXTURE_SIZE);
  return async (frame, placement) => {
    const [x, y] = placement;
    // A fragment's loops would be too long for a frame that shrinks further.
    if (Math.max(x.own, y.own) > longestSide || (x.own * y.own) / (x.length * y.length) > MOST_SHRINKING) return null;
    const write = (shader: Shader): string => bodyFor(shader, image, filter, isWhole, placement);
    return backend.paint(frame, x.size * y.size * image.scale.length, write).catch(() => null);
  };
}
