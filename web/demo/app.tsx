import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Description } from "../loader/description";
import { BACKEND_TITLES } from "../src/api/types";
import { formatMs } from "../src/format";
import { Notice } from "../src/ui/notice";
import { BenchmarkCard } from "./benchmark-card";
import { Fields } from "./fields";
import type { Model, Package } from "./model";
import { Photos } from "./photos";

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
        <p class="eyebrow">Runs in your browser. Nothing that you give it leaves this device.</p>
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
      {takesOnePicture(description) ? (
        <Photos model={model} isPaused={isTiming} />
      ) : (
        <Fields model={model} description={description} />
      )}
      <BenchmarkCard description={description} onBusy={setTiming} />
      <footer class="quiet">Made with tensorlap.</footer>
    </>
  );
}

const takesOnePicture = ({ image, inputs, state }: Description): boolean =>
  image !== null && inputs.filter(({ name }) => !state.includes(name)).length === 1;
