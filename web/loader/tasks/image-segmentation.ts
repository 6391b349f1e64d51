// A mask for each class that is in the picture, at the picture's own size.
import type { Placement } from "../../runtime/pictures/placement";
import type { Segment } from "../types";
import { placesIn, within } from "./enlarging";
import { fedPicture, itemIn } from "./items";
import { labelOf } from "./scores";
import type { Setting, Steps } from "./steps";

/** A class, with its scores at the four pixels of the output that lie around some of the picture's. */
type Contender = [kind: number, topLeft: number, topRight: number, bottomLeft: number, bottomRight: number];

export const steps = (setting: Setting<"image-segmentation">): Steps<Placement> => ({
  options: [],
  prepare: (input) => fedPicture(setting, input),

  finish([outputs], [across, down]): Segment[] {
    const { output, channels_first, threshold, extent } = setting.task;
    const scores = itemIn(outputs, output, setting);
    const sides = outputs[output]?.shape.slice(channels_first ? 2 : 1) ?? [];
    const [height, width] = sides as [number, number];
    const count = scores.length / (height * width);
    const [classStep, pixelStep] = channels_first ? [height * width, 1] : [1, count];

    /** Between four pixels, a class can win only if its highest score there reaches every other's lowest. */
    function contenders(top: number, left: number): Contender[] {
      const place = (y: number, x: number): number => (within(y, height) * width + within(x, width)) * pixelStep;
      const a = place(top, left);
      const b = place(top, left + 1);
      const c = place(top + 1, left);
      const d = place(top + 1, left + 1);
      const at = (kind: number, pixel: number): number => scores[kind * classStep + pixel] as number;
      const of = (kind: number, channel = kind): Contender => [
        kind,
        at(channel, a),
        at(channel, b),
        at(channel, c),
        at(channel, d),
      ];
      if (threshold !== null) return [[0, threshold, threshold, threshold, threshold], of(1, 0)];
      let bar = -Infinity;
      for (let kind = 0; kind < count; kind++)
        bar = Math.max(bar, Math.min(at(kind, a), at(kind, b), at(kind, c), at(kind, d)));
      const found: Contender[] = [];
      for (let kind = 0; kind < count; kind++) {
        if (Math.max(at(kind, a), at(kind, b), at(kind, c), at(kind, d)) >= bar) found.push(of(kind));
      }
      return found;
    }

    const masks: Uint8Array[] = [];
    const columns = placesIn(width, across, extent);
    const rows = placesIn(height, down, extent);
    let cells = [] as Contender[][];
    let pixel = 0;
    for (const [y, row] of rows.entries()) {
      if (row.before !== rows[y - 1]?.before) cells = [];
      for (const column of columns) {
        cells[column.before + 1] ??= contenders(row.before, column.before);
        const kind = winner(cells[column.before + 1] as Contender[], column.share, row.share);
        masks[kind] ??= new Uint8Array(across.own * down.own);
        masks[kind][pixel++] = 255;
      }
    }
    return masks.flatMap((data, kind) => ({
      label: labelOf(kind, setting.labels),
      score: null,
      mask: { data, width: across.own, height: down.own },
    }));
  },
});

function winner(contenders: Contender[], rightward: number, downward: number): number {
  let best = 0;
  let highest = -Infinity;
  for (const each of contenders) {
    const above = each[1] + (each[2] - each[1]) * rightward;
    const below = each[3] + (each[4] - each[3]) * rightward;
    const score = above + (below - above) * downward;
    if (score > highest) {
      best = each[0];
      highest = score;
    }
  }
  return best;
}
