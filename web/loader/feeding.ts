// From what `predict` is given to the model's inputs.
import type { Inputs, Tensor } from "../runtime/index";
import type { ImagePreprocessing } from "../src/api/types";
import type { Description, Port } from "./description";
import type { Engine } from "./engine";
import { frameResizer, isFrame } from "./frames";
import { valuesOf } from "./pictures";
import type { Picture } from "./types";
import { refuse, tensorFrom } from "./values";

const PICTURES =
  /^\[object (Blob|File|Image(Bitmap|Data)|(HTML(Image|Canvas|Video)|SVGImage)Element|OffscreenCanvas|VideoFrame)]$/;

const isPicture = (value: unknown): value is Picture => PICTURES.test(Object.prototype.toString.call(value));

/** A lone item fills a batch of fixed size. */
const filling = <Item>(items: Item[], { shape }: Port): Item[] =>
  items.length === 1 ? new Array(shape?.[0] ?? 1).fill(items[0]) : items;

/** The function has read its arrays and frames by the time that it returns. */
export async function feeder(description: Description, engine: Engine): Promise<(given: unknown) => Promise<Inputs>> {
  const { image, text, state } = description;
  const ports = description.inputs.filter(({ name }) => !state.includes(name));
  const portOf = (name = ""): Port => ports.find((port) => port.name === name) as Port;
  const textOf = (port: string): string | undefined => text.find((each) => each.ports.includes(port))?.input;
  const names = [...new Set(ports.map(({ name }) => textOf(name) ?? name))];
  const tokenize = text.length ? await (await import("../runtime/text/index")).createTokenizer(engine.metadata) : null;
  const takesOneFrame = image && engine.device && (portOf(image.input).shape?.[0] ?? 1) === 1;
  const resize =
    takesOneFrame && (await frameResizer(engine.device as GPUDevice, image, portOf(image.input).dtype === "int32"));

  async function read(port: Port, value: unknown): Promise<Inputs[string]> {
    const pictures = Array.isArray(value) ? value : [value];
    if (!isPicture(pictures[0])) {
      return image?.input === port.name ? preparedPixels(port, value, image) : tensorFrom(port, value);
    }
    if (image?.input !== port.name) refuse(`The input ${port.name} takes no picture. Convert it with --image-range.`);
    const buffer = resize && isFrame(value) && resize(value);
    return buffer ? { data: buffer, shape: shapeOf(port, image, 1) } : fromPictures(pictures, port, image);
  }

  return async (given) => {
    const isByName =
      Object.prototype.toString.call(given) === "[object Object]" &&
      !(names.length === 1 && "shape" in (given as object) && "data" in (given as object));
    if (!isByName && names.length > 1)
      refuse(`Give the inputs by name, in an object with the keys ${names.join(", ")}.`);
    const inputs = (isByName ? given : { [names[0] as string]: given }) as Record<string, unknown>;
    const stray = Object.keys(inputs).find((name) => !names.includes(name) && !portOf(name));
    if (stray !== undefined) refuse(`The model has no input ${stray}. Its inputs are ${names.join(", ")}.`);
    // A caller with a tokenizer of their own may give the tokens.
    const hasTexts = text.some(({ input }) => input in inputs);
    const texts = text.map(({ input, ports }) => [input, filling([inputs[input]].flat(2), portOf(ports[0]))]);
    const tokens: Inputs = (hasTexts && tokenize?.(Object.fromEntries(texts))) || {};
    const entries = ports.map(async (port) => {
      const value = tokens[port.name] ?? inputs[port.name];
      if (value === undefined || value === null) refuse(`The input ${textOf(port.name) ?? port.name} is missing.`);
      return [port.name, await read(port, value)];
    });
    return Object.fromEntries(await Promise.all(entries));
  };
}

/** Numbers are taken as they are. A canvas's bytes would pass for several photos, and give confident nonsense. */
function preparedPixels(port: Port, value: unknown, { scale, offset }: ImagePreprocessing): Tensor {
  const advice = "Give the picture itself: an <img>, a canvas, a video, a File or an ImageData.";
  if (typeof value === "string") refuse(`The input ${port.name} was given a string. ${advice}`);
  const data = (value as { data?: unknown }).data ?? value;
  const isScaled = scale.some((each) => each !== 1) || offset.some((each) => each !== 0);
  if (data instanceof Uint8ClampedArray || (data instanceof Uint8Array && isScaled)) {
    refuse(`The input ${port.name} was given raw bytes, which are not resized or scaled. ${advice}`);
  }
  const tensor = tensorFrom(port, value);
  if (typeof (value as unknown[])[0] === "number" && tensor.shape[0] !== (port.shape?.[0] ?? 1)) {
    refuse(
      `The input ${port.name} was given more values than one photo has. ${advice} For a batch, give { data, shape }.`,
    );
  }
  return tensor;
}

function shapeOf(
  { shape }: Port,
  { width, height, scale, channels_first }: ImagePreprocessing,
  count: number,
): number[] {
  if (shape?.length === 3) return [count, height, width];
  return channels_first ? [count, scale.length, height, width] : [count, height, width, scale.length];
}

async function fromPictures(pictures: Picture[], port: Port, recipe: ImagePreprocessing): Promise<Tensor> {
  const items = filling(await Promise.all(pictures.map((picture) => valuesOf(picture, recipe))), port);
  const values = new Float32Array(items.length * (items[0]?.length ?? 0));
  for (const [index, item] of items.entries()) values.set(item, index * item.length);
  return {
    data: port.dtype === "int32" ? Int32Array.from(values, Math.round) : values,
    shape: shapeOf(port, recipe, items.length),
  };
}
