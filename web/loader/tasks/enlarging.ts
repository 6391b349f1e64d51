// Where each of a picture's pixels lies in an output that has values for each pixel, as PyTorch's `interpolate` has it.
import type { Span } from "../../runtime/pictures/placement";
import type { Extent } from "../task";

export interface Between {
  /** The output's pixel before it, which is −1 at the very edge. */
  before: number;
  /** How far it is from that one to the next, from 0 to 1. */
  share: number;
}

/** For each of the picture's pixels along one axis. `side` is the output's. */
export function placesIn(side: number, { own, length, margin, size }: Span, extent: Extent): Between[] {
  return Array.from({ length: own }, (_, pixel) => {
    const ofPicture = (pixel + 0.5) / own;
    const centre = (extent === "input" ? (margin + ofPicture * length) / size : ofPicture) * side - 0.5;
    return { before: Math.floor(centre), share: centre - Math.floor(centre) };
  });
}

/** Past its edge, an output repeats its last pixel. */
export const within = (place: number, side: number): number => Math.min(Math.max(place, 0), side - 1);
