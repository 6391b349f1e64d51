import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { withQuery } from "../../api/client";
import type { Model, Snippet } from "../../api/types";
import { useFetch } from "../../hooks";
import { DEFAULT_RUNTIME, RUNTIME_NAMES, RUNTIMES } from "../../runtimes/table";
import { CodeBlock } from "../../ui/code-block";
import { Notice } from "../../ui/notice";
import { Radios } from "../../ui/radios";

/** The JavaScript that loads and runs a model, on either runtime. */
export function Usage({ model }: { model: Model }): VNode {
  const [runtime, setRuntime] = useState(model.manifest.is_for_own_runtime_alone ? "tensorlap" : DEFAULT_RUNTIME);
  const { data, error } = useFetch<Snippet>(withQuery("/api/page/snippet", { bundle: model.id, runtime }));
  return (
    <section class="card stack">
      <Radios
        legend="Runtime for your app"
        choices={RUNTIME_NAMES.map((name) => [name, RUNTIMES[name].title])}
        chosen={runtime}
        onChoose={setRuntime}
      />
      {error ? (
        <Notice tone="bad">{error}</Notice>
      ) : (
        data && (
          <div>
            <CodeBlock title="Load it in your app" code={data.code} />
          </div>
        )
      )}
    </section>
  );
}
