// Runs the recogniser on the latest drawing.
import { useEffect, useState } from "preact/hooks";
import type { Answer, OpenModel } from "../../open-model";
import { rasterise, SIDE, type Stroke } from "./rasterise";

/** Drawings that come and go during one inference are skipped, so a slow backend never falls behind. */
export function useGuess(opened: OpenModel, name: string, strokes: readonly Stroke[]): Answer | null {
  const [last, setLast] = useState<{ opened: OpenModel; strokes: readonly Stroke[]; answer: Answer } | null>(null);
  const [busy, setBusy] = useState<OpenModel | null>(null);
  const current = last?.opened === opened ? last : null;
  useEffect(() => {
    if (opened.name !== "ready" || busy === opened || !strokes.length || current?.strokes === strokes) return;
    setBusy(opened);
    opened.run([{ name, dtype: "float32", shape: [1, SIDE, SIDE, 1], values: rasterise(strokes) }]).then((answer) => {
      setLast({ opened, strokes, answer });
      setBusy(null);
    }, Boolean); // a failure shows in `opened`
  });
  return strokes.length ? (current?.answer ?? null) : null;
}
