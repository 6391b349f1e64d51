// From what `predict` and `answer` are given to the model's inputs.
import type { Inputs, Tensor } from "../runtime/index";
import { kindOf } from "../runtime/inputs";
import type { ImageSettings } from "../runtime/pictures/settings";
import type { TextInput } from "../runtime/text/tokenizers";
import type { Interface, Port } from "./description";
import type { PictureReader } from "./pictures";
import type { Gpu } from "./running";
import { isPicture } from "./snapshot";
import type { Picture } from "./types";
import { refuse, tensorFrom } from "./values";

export const GIVE_A_PICTURE = "Give the picture itself: an <img>, a canvas, a video, a File or an ImageData.";

/** A lone item fills a batch of fixed size. */
export const filling = <Item>(items: Item[], port?: Port): Item[] =>
  items.length === 1 ? new Array(port?.shape?.[0] ?? 1).fill(items[0]) : items;

export interface Feeder {
  /** Those that are not state. */
  ports: Port[];
  texts: TextInput[];
  readPictures: PictureReader | null;
  feed(given: unknown): Promise<Inputs>;
}

/** With a `gpu`, frames of video are prepared on it. */
export async function feeder(model: Interface, metadata: Record<string, unknown>, gpu?: Gpu): Promise<Feeder> {
  const { image, text, state } = model;
  const ports = model.inputs.filter(({ name }) => !state.includes(name));
  const portOf = (name = ""): Port => ports.find((port) => port.name === name) as Port;
  const sourceOf = (port: string): string =>
    text.find((each) => each.ports.includes(port))?.input ?? (port === image?.mask ? image.input : port);
  const names = [...new Set(ports.map(({ name }) => sourceOf(name)))];
  const optional = text.some(({ kind }) => kind === "hugging_face") ? ["text_pair"] : [];
  const [texts, readPictures] = await Promise.all([
    text.length ? (await import("../runtime/text/tokenizers")).textInputsOf(metadata) : [],
    image && (await import("./pictures")).pictureReader(image, portOf(image.input), gpu),
  ]);

  function byName(given: unknown): Record<string, unknown> {
    const isTensor = kindOf(given) === "Object" && "shape" in (given as object) && "data" in (given as object);
    const isByName = kindOf(given) === "Object" && !(names.length === 1 && isTensor);
    if (!isByName && names.length > 1) {
      refuse(`Give the inputs by name, in an object with the keys ${names.join(", ")}.`);
    }
    const inputs = (isByName ? given : { [names[0] as string]: given }) as Record<string, unknown>;
    const known = [...names, ...optional];
    const stray = Object.keys(inputs).find((name) => !known.includes(name) && !portOf(name));
    if (stray !== undefined) refuse(`The model has no input ${stray}. Its inputs are ${known.join(", ")}.`);
    return inputs;
  }

  /** A caller with a tokenizer of their own may give the tokens instead. */
  function tokensOf(inputs: Record<string, unknown>): Inputs {
    if (![...texts.map(({ name }) => name), ...optional].some((name) => name in inputs)) return {};
    const tokens = texts.map(({ tokenizer, textsIn }, place) =>
      tokenizer.tokenize(filling(textsIn(inputs), portOf(text[place]?.ports[0]))),
    );
    return Object.assign({}, ...tokens);
  }

  function read(port: Port, value: unknown): Tensor {
    if (value === undefined || value === null) refuse(`The input ${sourceOf(port.name)} is missing.`);
    if (isPicture(Array.isArray(value) ? value[0] : value)) {
      refuse(`The input ${port.name} takes no picture. Convert it with --image-range.`);
    }
    return image?.input === port.name ? preparedPixels(port, value, image) : tensorFrom(port, value);
  }

  async function feed(given: unknown): Promise<Inputs> {
    const inputs = byName(given);
    const tokens = tokensOf(inputs);
    const pictures = [image ? inputs[image.input] : null].flat();
    const hasPictures = isPicture(pictures[0]);
    const rest = ports.filter(({ name }) => !tokens[name] && !(hasPictures && sourceOf(name) === image?.input));
    const numbers = Object.fromEntries(rest.map((port) => [port.name, read(port, inputs[port.name])]));
    const pixels = hasPictures && (await readPictures?.(pictures as Picture[]))?.inputs;
    return { ...numbers, ...tokens, ...pixels };
  }

  return { ports, texts, readPictures, feed };
}

/** Numbers are taken as they are. A canvas's bytes would pass for several photos, and give confident nonsense. */
function preparedPixels(port: Port, value: unknown, { scale, offset }: ImageSettings): Tensor {
  if (typeof value === "string") refuse(`The input ${port.name} was given a string. ${GIVE_A_PICTURE}`);
  const data = (value as { data?: unknown }).data ?? value;
  const isScaled = scale.some((each) => each !== 1) || offset.some((each) => each !== 0);
  if (data instanceof Uint8ClampedArray || (data instanceof Uint8Array && isScaled)) {
    refuse(`The input ${port.name} was given raw bytes, which are not resized or scaled. ${GIVE_A_PICTURE}`);
  }
  const tensor = tensorFrom(port, value);
  if (typeof (value as unknown[])[0] === "number" && tensor.shape[0] !== (port.shape?.[0] ?? 1)) {
    const advice = `${GIVE_A_PICTURE} For a batch, give { data, shape }.`;
    refuse(`The input ${port.name} was given more values than one photo has. ${advice}`);
  }
  return tensor;
}
