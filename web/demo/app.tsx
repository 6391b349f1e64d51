import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Model } from "../loader/index";
import type { LoadOptions } from "../loader/types";
import { BACKEND_TITLES, type Description } from "../src/api/types";
import { formatMs, formatTask } from "../src/format";
import { TryOut } from "../src/trying/try-out";
import { Notice } from "../src/ui/notice";
import { BenchmarkCard } from "./benchmark-card";

/** A shipped package's index.js. */
export interface Package {
  description: Description;
  load(options?: LoadOptions): Promise<Model>;
}

type Loading = { model?: Model; ms?: number; problem?: string };

export function App({ shipped }: { shipped: Package }): VNode {
  const { description } = shipped;
  const [{ model, ms, problem }, setLoading] = useState<Loading>({});
  const [isTiming, setTiming] = useState(false);
  useEffect(() => {
    const start = performance.now();
    shipped.load().then(
      (loaded) => setLoading({ model: loaded, ms: performance.now() - start }),
      (error: Error) => setLoading({ problem: error.message }),
    );
  }, []);
  return (
    <>
      <header>
        <p class="eyebrow">
          {description.task ? `${formatTask(description.task.name)}, in` : "Runs in"} your browser. Nothing that you
          give it leaves this device.
        </p>
        <h1>{description.name}</h1>
        <p class="quiet status" role="status">
          {model ? (
            <>
              <span class="badge ok">Ready</span> on {BACKEND_TITLES[model.backend]}, loaded in {formatMs(ms ?? 0)}
            </>
          ) : (
            !problem && (
              <>
                <progress aria-hidden="true" /> Loading the model…
              </>
            )
          )}
        </p>
      </header>
      {problem && <Notice tone="bad">The model did not load. {problem}</Notice>}
      <section class="card" aria-label="Try it">
        <TryOut model={model} description={description} isPaused={isTiming} />
      </section>
      <BenchmarkCard description={description} onBusy={setTiming} />
      <footer class="quiet">Made with tensorlap.</footer>
    </>
  );
}
