// Keeps a model open in a worker, and runs it on the latest drawing.
import { useEffect, useRef, useState } from "preact/hooks";
import type { Backend, Model } from "../../api/types";
import { Realm, spawnWorker } from "../../measure/realm";
import { plainRecipe } from "../../measure/recipe";
import { DEFAULTS } from "../../measure/settings";
import { rasterise, SIDE, type Stroke } from "./rasterise";

export type Prediction =
  | { name: "starting" }
  | { name: "failed"; reason: string }
  | { name: "ready"; software: boolean; scores: number[] | null; ms: number };

export function usePrediction(model: Model, backend: Backend, strokes: readonly Stroke[]): Prediction {
  const [prediction, setPrediction] = useState<Prediction>({ name: "starting" });
  const latest = useRef({ strokes, wake: () => {} });
  useEffect(() => {
    latest.current.strokes = strokes;
    latest.current.wake();
  }, [strokes]);

  useEffect(() => {
    const stopper = new AbortController();
    const realm = new Realm(spawnWorker, { signal: stopper.signal, timeoutSeconds: DEFAULTS.timeoutSeconds });
    const follow = async (): Promise<never> => {
      const { software } = await realm.run("open", { model, recipe: plainRecipe(backend) });
      const name = model.manifest.inputs[0]?.name ?? "";
      // Drawings that come and go during one inference are skipped, so a slow backend never falls behind.
      while (true) {
        const drawing = latest.current.strokes;
        const answer = drawing.length
          ? await realm.run("predict", [
              { name, dtype: "float32", shape: [1, SIDE, SIDE, 1], values: rasterise(drawing) },
            ])
          : null;
        setPrediction({
          name: "ready",
          software,
          scores: answer && [...(answer.outputs[0]?.values ?? [])].map(Number),
          ms: answer?.ms ?? 0,
        });
        if (drawing === latest.current.strokes) {
          await new Promise<void>((resolve) => {
            latest.current.wake = resolve;
          });
        }
        stopper.signal.throwIfAborted();
      }
    };
    setPrediction({ name: "starting" });
    follow().catch(
      (error: Error) => stopper.signal.aborted || setPrediction({ name: "failed", reason: error.message }),
    );
    return () => stopper.abort();
  }, [model.id, backend]);
  return prediction;
}
