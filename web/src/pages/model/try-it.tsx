import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { withQuery } from "../../api/client";
import type { Description, Model } from "../../api/types";
import { useFetch } from "../../hooks";
import type { Survey } from "../../measure/device";
import { type Pair, pairTitle } from "../../runtimes/table";
import { TryOut } from "../../trying/try-out";
import { PairChoice } from "../../ui/backend-choice";
import { Notice } from "../../ui/notice";
import { Samples } from "./samples";
import { useShipped } from "./shipped-model";

export function TryIt({ model, survey }: { model: Model; survey: Survey | null }): VNode {
  const { layout, engine } = model.manifest;
  const isOwnGraph = layout === "graph" && engine === "tensorlap";
  const [pair, setPair] = useState<Pair>({ runtime: isOwnGraph ? "tensorlap" : "tfjs", backend: "wasm" });
  const { data: description, error } = useFetch<Description>(withQuery("/api/page/description", { bundle: model.id }));
  const { shipped, problem } = useShipped(model, description ?? null, pair);
  return (
    <section class="card stack" aria-label="Try it">
      <div>
        <h2>Try it</h2>
        <p class="quiet">This is the code that a shipped package has. What you give it stays in this browser.</p>
      </div>
      <PairChoice pair={pair} survey={survey} onChange={setPair} />
      {error && <Notice tone="bad">{error}</Notice>}
      {problem && (
        <Notice tone="bad">
          {pairTitle(pair)} cannot run it. {problem.replace(/\.$/, "")}. Choose another runtime or backend.
        </Notice>
      )}
      {description && <TryOut model={shipped} description={description} />}
      {description && <Samples model={model} description={description} shipped={shipped} />}
    </section>
  );
}
