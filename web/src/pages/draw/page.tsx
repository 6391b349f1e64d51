import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import type { Model } from "../../api/types";
import type { Catalogue } from "../../catalogue";
import { formatMs, formatPercent } from "../../format";
import { useTitle } from "../../hooks";
import type { Survey } from "../../measure/device";
import { useOpenModel } from "../../open-model";
import { type Pair, pairTitle } from "../../runtimes/table";
import { PairChoice } from "../../ui/backend-choice";
import { DemoProgress } from "../../ui/demo-progress";
import { Notice } from "../../ui/notice";
import { EXAMPLES } from "./examples";
import { Pad } from "./pad";
import { useGuess } from "./predictor";
import type { Stroke } from "./rasterise";

export function DrawPage({ catalogue, survey }: { catalogue: Catalogue; survey: Survey | null }): VNode {
  useTitle("Draw");
  const [strokes, setStrokes] = useState<readonly Stroke[]>([]);
  const [pair, setPair] = useState<Pair>({ runtime: "tfjs", backend: "wasm" });
  const examplesShown = useRef(0);
  const model = catalogue.models?.find((each) => each.demo === "shapes" && each.runnable);
  const demo = catalogue.status?.demos.find((each) => each.name === "shapes");
  return (
    <div class="stack">
      <header>
        <h1>Draw a shape</h1>
        <p class="quiet">A Keras model, trained by the server, runs in this browser. {model?.manifest.description}</p>
      </header>
      <div class="card drawing">
        <div class="stack">
          <Pad strokes={strokes} onChange={setStrokes} />
          <div class="actions">
            <button type="button" onClick={() => setStrokes([])}>
              Clear
            </button>
            <button type="button" onClick={() => setStrokes(EXAMPLES[examplesShown.current++ % EXAMPLES.length] ?? [])}>
              Draw one for me
            </button>
          </div>
        </div>
        <div class="stack">
          {model ? (
            <Scores {...{ model, pair, strokes }} />
          ) : (
            demo && (
              <div class="stack start">
                <h2>The recogniser is not trained yet</h2>
                <DemoProgress demo={demo} catalogue={catalogue} />
              </div>
            )
          )}
          <PairChoice pair={pair} survey={survey} onChange={setPair} />
        </div>
      </div>
    </div>
  );
}

function Scores({ model, pair, strokes }: { model: Model; pair: Pair; strokes: readonly Stroke[] }): VNode {
  const opened = useOpenModel(model, pair);
  const guess = useGuess(opened, model.manifest.inputs[0]?.name ?? "", strokes);
  const title = pairTitle(pair);
  if (opened.name === "failed") {
    return (
      <Notice tone="bad">
        {title} cannot run it. {opened.reason}. Choose another runtime or backend.
      </Notice>
    );
  }
  const ready = opened.name === "ready" ? opened : null;
  const scores = Array.from<unknown>(guess?.outputs[0]?.values ?? []).map(Number);
  const best = scores.indexOf(Math.max(...scores));
  const labels = model.manifest.labels ?? [];
  const where = `${title}${ready?.software ? " (software)" : ""}`;
  return (
    <section>
      <h2 class="guess" aria-live="polite">
        {best < 0 ? "Waiting for a drawing" : `It sees a ${labels[best]}`}
      </h2>
      <p class="quiet">
        {!ready ? `Starting ${title}…` : guess ? `${formatMs(guess.ms)} on ${where}` : `Ready on ${where}`}
      </p>
      <ul class="scores">
        {labels.map((label, index) => (
          <li key={label} class={index === best ? "best" : ""}>
            <span>{label}</span>
            <progress value={scores[index] ?? 0} aria-label={label} />
            <span class="numeric">{formatPercent(scores[index] ?? 0)}</span>
          </li>
        ))}
      </ul>
    </section>
  );
}
