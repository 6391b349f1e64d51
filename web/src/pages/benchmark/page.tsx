import type { VNode } from "preact";
import { useEffect, useMemo, useRef } from "preact/hooks";
import type { Model } from "../../api/types";
import { labelled } from "../../browser/identity";
import type { Catalogue } from "../../catalogue";
import { useTitle } from "../../hooks";
import type { Survey } from "../../measure/device";
import type { Benchmark } from "../../measure/schedule/benchmark";
import { plan } from "../../measure/schedule/plan";
import { findModel, formatSettings, parseSettings, recipesOf, type Settings } from "../../measure/schedule/settings";
import { navigate } from "../../router";
import { DeviceLine } from "../../ui/device-line";
import { lazy } from "../../ui/lazy";
import { Notice } from "../../ui/notice";
import { useOutbox } from "../../ui/outbox-notice";
import { StartButton } from "../../ui/start-button";
import { ModelPicker } from "./model-picker";
import { BackendPicker, ChainPicker, MoreOptions, nothingToRun, PresetPicker, RuntimePicker } from "./options";
import { OtherDevices } from "./other-devices";
import { Progress } from "./progress";
import { ChosenRecipes } from "./recipe-fields";
import type { Runner } from "./runner";

const BenchmarkReport = lazy(async () => (await import("../../reports/benchmark-report")).BenchmarkReport);

interface Props {
  catalogue: Catalogue;
  survey: Survey | null;
  runner: Runner;
  search: string;
  mayStart: boolean;
}

export function BenchmarkPage({ catalogue, survey, runner, search, mayStart }: Props): VNode {
  useTitle("Benchmark");
  const { settings: linked, problems } = useMemo(() => parseSettings(search), [search]);
  const settings = labelled(linked);
  const change = (changes: Partial<Settings>): void =>
    navigate(`/${formatSettings({ ...linked, start: false, ...changes })}`, { replace: true });
  const { chosen, unknown } = chooseModels(catalogue, settings);
  const { state } = runner;
  const running = state.name === "running";
  const ready = survey && chosen.length > 0 && !unknown.length && recipesOf(settings).length > 0;

  const start = (): void => {
    if (!ready) return;
    // From here on the address names these very versions, and reloading it starts nothing.
    change({ models: chosen.map((model) => model.id) });
    runner.start(plan(settings, chosen, survey.device));
  };
  useEffect(() => {
    if (settings.start && mayStart && !problems.length && !running) start();
  });

  const outcome = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (state.name === "running") outcome.current?.scrollIntoView({ block: "nearest" });
  }, [state.name]);

  return (
    <div class="stack">
      <header>
        <h1>How fast is your model in this browser?</h1>
        <DeviceLine survey={survey} label={settings.label} />
      </header>
      {problems.map((problem) => (
        <Notice key={problem} tone="bad">
          {problem}
        </Notice>
      ))}
      <UnknownModels names={unknown} />
      <form
        class="card stack"
        onSubmit={(event) => {
          event.preventDefault();
          if (running) runner.stop();
          else start();
        }}
      >
        <ModelPicker {...{ catalogue, chosen }} disabled={running} onChoose={(id) => change({ models: [id] })} />
        <div class="choices">
          {settings.recipes.length ? (
            <ChosenRecipes {...{ settings, change }} disabled={running} />
          ) : (
            <>
              <RuntimePicker {...{ settings, change }} disabled={running} />
              <BackendPicker {...{ settings, change, survey }} disabled={running} />
            </>
          )}
          <PresetPicker {...{ settings, change }} disabled={running} />
        </div>
        <ChainPicker {...{ settings, change }} models={chosen} disabled={running} />
        <MoreOptions {...{ settings, change }} disabled={running} />
        <div class="actions">
          <StartButton title="Run" isRunning={running} isReady={Boolean(ready)} />
          {!running && chosen[0] && (
            <a class="button" href={`/tune?model=${chosen[0].id}`}>
              Tune it
            </a>
          )}
          <span class="quiet" role="status">
            {hint(runner, catalogue, settings)}
          </span>
        </div>
      </form>
      <div ref={outcome} class="stack outcome">
        {state.name === "running" && <Progress benchmark={state.benchmark} phase={state.phase} />}
        {state.name === "done" && <Finished benchmark={state.benchmark} />}
        {state.name === "failed" && <Notice tone="bad">{state.message}</Notice>}
      </div>
      {catalogue.status && !catalogue.status.guest && <OtherDevices status={catalogue.status} />}
    </div>
  );
}

export function UnknownModels({ names }: { names: readonly string[] }): VNode {
  return (
    <>
      {names.map((name) => (
        <Notice key={name} tone="bad">
          This server has no model “{name}” to run. Pick one below.
        </Notice>
      ))}
    </>
  );
}

function Finished({ benchmark }: { benchmark: Benchmark }): VNode {
  // The figures are computed by the server, so until it has the runs there are only verdicts to show.
  const unsent = useOutbox().runs.some((run) => run.benchmark === benchmark.id);
  if (unsent) return <Progress benchmark={benchmark} phase={null} />;
  return (
    <>
      <BenchmarkReport id={benchmark.id} />
      <p>
        <a href={`/benchmarks/${benchmark.id}`}>Permanent link to this result</a>
      </p>
    </>
  );
}

export function chooseModels(
  { models, status }: Catalogue,
  settings: Settings,
): { chosen: Model[]; unknown: string[] } {
  if (!models || !status) return { chosen: [], unknown: [] };
  if (!settings.models.length) return { chosen: models.filter((model) => model.runnable).slice(0, 1), unknown: [] };
  const awaited = (name: string): boolean => status.demos.some((demo) => demo.name === name && demo.state !== "absent");
  const found = settings.models.map((name) => findModel(models, name));
  return {
    chosen: found.every(Boolean) ? found.flatMap((model) => model ?? []) : [],
    unknown: settings.models.filter((name, at) => !found[at] && !awaited(name)),
  };
}

function hint({ state }: Runner, { status }: Catalogue, settings: Settings): string {
  if (state.name === "running") return "Running. Keep this tab in view.";
  if (!recipesOf(settings).length) return nothingToRun(settings) ?? "";
  if (status?.demos.some((demo) => demo.state === "preparing")) {
    return "A model is being prepared, which slows anything timed on that computer.";
  }
  if (state.name === "stopped") return "Stopped. Nothing was stored.";
  return state.name === "done" ? "Finished. The result is below." : "";
}
