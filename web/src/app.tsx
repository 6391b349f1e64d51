import type { ComponentChildren, VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { BACKEND_TITLES, type Run } from "./api/types";
import { tagged } from "./browser/identity";
import { flush } from "./browser/outbox";
import { reportCrash } from "./browser/visitor";
import { useCatalogue } from "./catalogue";
import logo from "./logo.svg";
import { type Survey, surveyDevice } from "./measure/device";
import { BenchmarkPage } from "./pages/benchmark/page";
import { useRunner } from "./pages/benchmark/runner";
import { DrawPage } from "./pages/draw/page";
import { TunePage } from "./pages/tune/page";
import { useTuner } from "./pages/tune/tuner";
import { usePlace } from "./router";
import { DeadEnd } from "./ui/dead-end";
import { lazy } from "./ui/lazy";
import { Notice } from "./ui/notice";
import { OutboxNotice } from "./ui/outbox-notice";
import { TokenForm } from "./ui/token-form";
import { WakeLock } from "./ui/wake-lock";

const ModelPage = lazy(async () => (await import("./pages/model/page")).ModelPage);
const LabPage = lazy(async () => (await import("./pages/lab/page")).LabPage);
const DevicePage = lazy(async () => (await import("./pages/device/page")).DevicePage);
const UploadPage = lazy(async () => (await import("./pages/upload/page")).UploadPage);
const ResultsPage = lazy(async () => (await import("./pages/results/page")).ResultsPage);
const RunPage = lazy(async () => (await import("./pages/results/run-page")).RunPage);
const ComparePage = lazy(async () => (await import("./pages/results/compare-page")).ComparePage);
const StoredBenchmarkPage = lazy(async () => (await import("./pages/results/benchmark-page")).StoredBenchmarkPage);
const StoredTuningPage = lazy(async () => (await import("./pages/tune/stored-page")).StoredTuningPage);

/** The views under each tab. */
const SECTIONS: Record<string, string[]> = {
  "": ["", "models", "upload"],
  tune: ["tune", "tunings"],
  lab: ["lab"],
  draw: ["draw"],
  results: ["results", "runs", "benchmarks", "compare"],
  device: ["device"],
};

const noSuchPage = (): VNode => <DeadEnd title="This server has nothing at this address">Check the link.</DeadEnd>;

export function App(): VNode {
  const runner = useRunner();
  const labRunner = useRunner();
  const tuner = useTuner();
  // While trials are under way the page stays on their view. Another view's work would disturb them.
  const running = [runner, labRunner, tuner].some(({ state }) => state.name === "running");
  const { path, search } = usePlace(running);
  const catalogue = useCatalogue(running);
  const [survey, setSurvey] = useState<Survey | null>(null);
  const [crashed, setCrashed] = useState<Run | null>(null);

  useEffect(() => {
    flush();
    // The crash comes first: nothing starts without the survey, and a link must not restart what just crashed.
    reportCrash()
      .then(setCrashed)
      .then(() => surveyDevice(false))
      .then((found) => setSurvey({ ...found, device: tagged(found.device) }));
  }, []);

  const [, view = "", id = ""] = path.split("/");
  const pages: Record<string, () => VNode> = {
    "": () => <BenchmarkPage {...{ catalogue, survey, runner, search }} mayStart={!crashed} />,
    tune: () => <TunePage {...{ catalogue, survey, tuner, search }} />,
    tunings: () => <StoredTuningPage id={id} />,
    lab: () => <LabPage {...{ survey, search }} name={id} runner={labRunner} mayStart={!crashed} />,
    device: () => <DevicePage survey={survey} />,
    draw: () => <DrawPage catalogue={catalogue} survey={survey} />,
    models: () => <ModelPage {...{ id, catalogue, survey }} />,
    upload: () => <UploadPage catalogue={catalogue} />,
    results: () => <ResultsPage models={catalogue.models} search={search} />,
    runs: () => <RunPage {...{ id, catalogue }} />,
    benchmarks: () => <StoredBenchmarkPage id={id} />,
    compare: () => <ComparePage search={search} />,
  };
  const page = (Object.hasOwn(pages, view) && pages[view]) || noSuchPage;
  const section = Object.keys(SECTIONS).find((each) => SECTIONS[each]?.includes(view));
  const tab = (target: string, title: ComponentChildren): VNode =>
    running && target !== section ? (
      <span>{title}</span>
    ) : (
      <a href={running ? path + search : `/${target}`} aria-current={section === target ? "page" : undefined}>
        {title}
      </a>
    );

  return (
    <>
      <a class="skip" href="#content">
        Skip to the content
      </a>
      <header class="masthead">
        <span class="brand">
          <img src={logo} alt="" width={28} height={28} />
          <span>tensorlap</span>
        </span>
        <nav aria-label="Views">
          {tab("", "Benchmark")}
          {tab("tune", "Tune")}
          {tab("lab", "Lab")}
          {tab("draw", "Draw")}
          {tab("results", "Results")}
          {tab("device", "Device")}
        </nav>
      </header>
      <main id="content" class={running ? "held" : undefined} tabIndex={-1}>
        {catalogue.error && !catalogue.isLocked && <Notice tone="bad">{catalogue.error}</Notice>}
        {crashed && (
          <Notice tone="bad">
            On your last visit the tab crashed while running {BACKEND_TITLES[crashed.recipe.backend]}. That is recorded
            as <a href={`/runs/${crashed.id}`}>a failed run</a>. Try a smaller model, or leave that backend out.
          </Notice>
        )}
        <OutboxNotice />
        {running && <WakeLock />}
        {catalogue.isLocked && !running && view !== "device" ? (
          <TokenForm title="This server needs a token">
            <p>
              Open the link that you were given, or paste its token here. If it has been revoked, ask for a new one.
            </p>
          </TokenForm>
        ) : (
          page()
        )}
      </main>
    </>
  );
}
