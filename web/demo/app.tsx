import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Model } from "../loader/index";
import type { LoadOptions, Progress } from "../loader/types";
import { BACKEND_TITLES, type Description } from "../src/api/types";
import { formatBytes, formatMs, formatTask } from "../src/format";
import { TryOut } from "../src/trying/try-out";
import { Notice } from "../src/ui/notice";
import { BenchmarkCard } from "./benchmark-card";

/** A shipped package's index.js. */
export interface Package {
  description: Description;
  load(options?: LoadOptions): Promise<Model>;
}

type Loading = { model?: Model; ms?: number; problem?: string; progress?: Progress };

export function App({ shipped }: { shipped: Package }): VNode {
  const { description } = shipped;
  const [{ model, ms, problem, progress }, setLoading] = useState<Loading>({});
  const [isTiming, setTiming] = useState(false);
  const load = (): void => {
    const start = performance.now();
    const update = (news: Loading): void => setLoading((before) => ({ ...before, ...news }));
    setLoading({});
    // A fallback changes the model's backend, which is shown.
    shipped.load({ onProgress: (now) => update({ progress: now }), onFallback: () => update({}) }).then(
      (loaded) => update({ model: loaded, ms: performance.now() - start }),
      (error: Error) => update({ problem: error.message }),
    );
  };
  useEffect(load, []);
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
                <progress value={progress ? progress.loaded / progress.total : 0} aria-label="The download" /> Loading
                the model…
                {/* A screen reader would read out every step. */}
                <span aria-hidden="true">
                  {progress && `${formatBytes(progress.loaded)} of ${formatBytes(progress.total)}`}
                </span>
              </>
            )
          )}
        </p>
      </header>
      {problem && (
        <Notice tone="bad">
          <p>The model did not load. {problem}</p>
          <button type="button" onClick={load}>
            Try again
          </button>
        </Notice>
      )}
      <section class="card" aria-label="Try it">
        <TryOut model={model} description={description} isPaused={isTiming} />
      </section>
      <BenchmarkCard description={description} onBusy={setTiming} />
      <footer class="quiet">Made with tensorlap.</footer>
    </>
  );
}
