import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Description, Run } from "../src/api/types";
import { lazy } from "../src/ui/lazy";
import { Notice } from "../src/ui/notice";
import type { Progress } from "./benchmark";

type Stage = { progress?: Progress; runs?: Run[]; url?: string; problem?: string };

const RunView = lazy(async () => (await import("./run-view")).RunView);

const FILE = "tensorlap-results.json";

export function BenchmarkCard({
  description,
  onBusy,
}: {
  description: Description;
  onBusy(isBusy: boolean): void;
}): VNode {
  const [{ progress, runs, url, problem }, setStage] = useState<Stage>({});
  const start = async (): Promise<void> => {
    if (url) URL.revokeObjectURL(url);
    setStage({ progress: { share: 0, step: "Starting" } });
    onBusy(true);
    try {
      const { timeThisDevice } = await import("./benchmark");
      const timed = await timeThisDevice(description, (now) => setStage({ progress: now }));
      const href = URL.createObjectURL(timed.file);
      setStage({ runs: timed.runs, url: href });
      Object.assign(document.createElement("a"), { href, download: FILE }).click();
    } catch (error) {
      setStage({ problem: `${(error as Error).message}. Reload the page, and try again.` });
    }
    onBusy(false);
  };
  return (
    <section class="card stack">
      <div class="heading">
        <div>
          <h2>How fast is it on this device?</h2>
          <p class="quiet">It checks the answers, times them and saves a file. Keep this tab in view.</p>
        </div>
        <button type="button" disabled={Boolean(progress)} onClick={start}>
          Benchmark this device
        </button>
      </div>
      {progress && (
        <p class="quiet status">
          <progress value={progress.share} aria-label="The benchmark" /> {progress.step}…
        </p>
      )}
      {problem && <Notice tone="bad">{problem}</Notice>}
      {runs && (
        <>
          <ul class="runs">
            {runs.map((run) => (
              <RunView key={run.id} run={run} />
            ))}
          </ul>
          <p class="quiet">
            Send{" "}
            <a href={url} download={FILE}>
              the results file
            </a>{" "}
            to whoever gave you this page. They read it with <code>tensorlap import</code>.
          </p>
        </>
      )}
    </section>
  );
}
