// Boxes in the picture's own pixels, best first, from the outputs of DETR or YOLO.
import type { Placement, Span } from "../../runtime/pictures/placement";
import type { QueryLayout, YoloLayout } from "../task";
import type { Detection } from "../types";
import { fedPicture, itemIn, rowsOf } from "./items";
import { activated, bestOf, labelOf } from "./scores";
import type { Outputs, Setting, Steps } from "./steps";

/** As transformers and Ultralytics have them. */
const USUAL_THRESHOLDS = { queries: 0.5, yolo: 0.25 };
const MOST_OVERLAP = 0.7;
const MOST_BOXES = 300;

type Corners = [left: number, top: number, right: number, bottom: number];

interface Candidate {
  corners: Corners;
  score: number;
  kind: number;
}

function fromCentre([x = 0, y = 0, width = 0, height = 0]: Iterable<number>): Corners {
  return [x - width / 2, y - height / 2, x + width / 2, y + height / 2];
}

export function steps(setting: Setting<"object-detection">): Steps<Placement> {
  const { output, layout, extent } = setting.task;

  function ofQueries(outputs: Outputs, { boxes, activation }: QueryLayout, threshold: number): Candidate[] {
    const centres = itemIn(outputs, boxes, setting);
    return rowsOf(itemIn(outputs, output, setting), centres.length / 4).flatMap((logits, query) => {
      const scores = activated(logits, activation);
      // With a softmax, a query has one class, and the last means no object.
      const kinds = activation === "softmax" ? [bestOf(scores.subarray(0, -1))] : [...scores.keys()];
      const corners = fromCentre(centres.subarray(4 * query));
      return kinds.flatMap((kind) =>
        (scores[kind] as number) > threshold ? { corners, kind, score: scores[kind] as number } : [],
      );
    });
  }

  function ofYolo(outputs: Outputs, { row, is_transposed }: YoloLayout, threshold: number): Candidate[] {
    const { data, shape } = outputs[output] as Outputs[string];
    const values = row === "indexed" ? (data as Float32Array) : itemIn(outputs, output, setting);
    const width = shape.at(is_transposed ? -2 : -1) as number;
    const count = values.length / width;
    const cells = new Float32Array(width);
    const found = [] as Candidate[];
    for (let at = 0; at < count; at++) {
      for (let cell = 0; cell < width; cell++) {
        cells[cell] = values[is_transposed ? cell * count + at : at * width + cell] as number;
      }
      const candidate = candidateIn(cells, row);
      if (candidate && candidate.score > threshold) found.push(candidate);
    }
    return found;
  }

  function inPicture(coordinate: number, { own, length, margin, size }: Span): number {
    if (extent === "picture") return Math.trunc(coordinate * own) || 0;
    const inInput = layout.kind === "queries" || layout.is_normalised ? coordinate * size : coordinate;
    return Math.trunc(Math.min(Math.max(((inInput - margin) * own) / length, 0), own));
  }

  return {
    options: ["threshold"],
    prepare: (input) => fedPicture(setting, input),

    finish([outputs], [across, down], { threshold = USUAL_THRESHOLDS[layout.kind] }): Detection[] {
      const all =
        layout.kind === "queries" ? ofQueries(outputs, layout, threshold) : ofYolo(outputs, layout, threshold);
      let kept = all.sort((a, b) => b.score - a.score);
      if (layout.kind === "queries") kept = kept.slice(0, layout.most);
      else if (layout.row === "classes" || layout.row === "objectness") kept = withoutOverlaps(kept);
      return kept.map(({ kind, score, corners: [left, top, right, bottom] }) => ({
        label: labelOf(kind, setting.labels),
        score,
        box: {
          xmin: inPicture(left, across),
          ymin: inPicture(top, down),
          xmax: inPicture(right, across),
          ymax: inPicture(bottom, down),
        },
      }));
    },
  };
}

/** docs/tasks.md lists the kinds of row. Null for one that is about another item of the batch. */
function candidateIn(cells: Float32Array, row: YoloLayout["row"]): Candidate | null {
  const at = (cell: number): number => cells[cell] as number;
  if (row === "corners") return { corners: [at(0), at(1), at(2), at(3)], score: at(4), kind: Math.round(at(5)) };
  if (row === "indexed") {
    return Math.round(at(0)) ? null : { corners: [at(1), at(2), at(3), at(4)], score: at(6), kind: Math.round(at(5)) };
  }
  const [first, objectness] = row === "objectness" ? [5, at(4)] : [4, 1];
  const kind = bestOf(cells.subarray(first));
  return { corners: fromCentre(cells), score: objectness * at(first + kind), kind };
}

/** A box goes if it overlaps a better one of its class. */
function withoutOverlaps(bestFirst: Candidate[]): Candidate[] {
  const area = ([left, top, right, bottom]: Corners): number => Math.max(right - left, 0) * Math.max(bottom - top, 0);
  const overlap = (a: Corners, b: Corners): boolean => {
    const shared = area([Math.max(a[0], b[0]), Math.max(a[1], b[1]), Math.min(a[2], b[2]), Math.min(a[3], b[3])]);
    return shared > MOST_OVERLAP * (area(a) + area(b) - shared);
  };
  const kept: Candidate[] = [];
  for (const candidate of bestFirst) {
    if (kept.length === MOST_BOXES) break;
    if (!kept.some(({ kind, corners }) => kind === candidate.kind && overlap(corners, candidate.corners))) {
      kept.push(candidate);
    }
  }
  return kept;
}
