// Where a picture's pixels go in the model's input, as Pillow places them for the converter's samples.
import type { ImagePreprocessing } from "../src/api/types";

/** Along one axis, the picture from `start` on fills `length` pixels from `margin` on, with `scale` of its own to each. */
export interface Span {
  start: number;
  scale: number;
  margin: number;
  length: number;
}

/** Python's: a half goes to the even side. */
const round = (value: number): number => Math.round(value) - Number(value % 2 === 0.5);

export function placement(width: number, height: number, recipe: ImagePreprocessing): [x: Span, y: Span] {
  const zoom = (recipe.resize === "crop" ? Math.max : Math.min)(recipe.width / width, recipe.height / height);
  const span = (own: number, wanted: number): Span => {
    if (recipe.resize === "crop")
      return { start: (own - wanted / zoom) / 2, scale: 1 / zoom, margin: 0, length: wanted };
    const length = recipe.resize === "pad" ? Math.max(round(own * zoom), 1) : wanted;
    return { start: 0, scale: own / length, margin: round((wanted - length) / 2), length };
  };
  return [span(width, recipe.width), span(height, recipe.height)];
}
