// Non-maximum suppression, hard and soft, with TensorFlow's order among equal scores.

export interface Candidate {
  index: number;
  score: number;
  /** How many of the kept boxes its score has been weighed against. */
  weighed: number;
}

interface Settings {
  most: number;
  overlap: number;
  lowest: number;
  /** Above zero, an overlap lowers a box's score, and never removes the box outright. */
  sigma: number;
}

const byRisingScore = (a: Candidate, b: Candidate): number => a.score - b.score || b.index - a.index;

/** `boxes` has two corners for each score, each as y and x. */
export function suppress(boxes: number[], scores: number[], { most, overlap, lowest, sigma }: Settings): Candidate[] {
  const waiting = scores.flatMap((score, index) => (score > lowest ? { index, score, weighed: 0 } : []));
  waiting.sort(byRisingScore);
  const kept: Candidate[] = [];
  while (kept.length < most && waiting.length) {
    const next = waiting.pop() as Candidate;
    const before = next.score;
    for (const other of kept.slice(next.weighed).reverse()) {
      const shared = intersectionOverUnion(boxes, next.index, other.index);
      if (sigma > 0) next.score = Math.fround(next.score * Math.fround(Math.exp((-0.5 * shared * shared) / sigma)));
      else if (shared > overlap) next.score = -Infinity;
      if (next.score <= lowest) break;
    }
    next.weighed = kept.length;
    if (next.score === before) kept.push(next);
    else if (next.score > lowest) {
      waiting.splice(waiting.findLastIndex((other) => byRisingScore(other, next) < 0) + 1, 0, next);
    }
  }
  return kept;
}

function intersectionOverUnion(boxes: number[], a: number, b: number): number {
  const round = Math.fround;
  let areaA = 1;
  let areaB = 1;
  let shared = 1;
  for (const axis of [0, 1]) {
    const [a1, a2, b1, b2] = [4 * a, 4 * a + 2, 4 * b, 4 * b + 2].map((corner) => boxes[corner + axis]) as Corners;
    const length = Math.min(Math.max(a1, a2), Math.max(b1, b2)) - Math.max(Math.min(a1, a2), Math.min(b1, b2));
    areaA = round(areaA * round(Math.abs(a2 - a1)));
    areaB = round(areaB * round(Math.abs(b2 - b1)));
    shared = round(shared * round(Math.max(length, 0)));
  }
  return areaA && areaB ? round(shared / round(round(areaA + areaB) - shared)) : 0;
}

type Corners = [number, number, number, number];
