import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { withQuery } from "../../api/client";
import { BACKEND_TITLES, type LabExperiment, type RunList } from "../../api/types";
import { labelled } from "../../browser/identity";
import { type Stopped, useFetch, useTitle } from "../../hooks";
import type { Experiment } from "../../lab/experiment";
import { EXPERIMENTS, findExperiment } from "../../lab/experiments";
import { backendsOf, planExperiment } from "../../lab/planning";
import type { Survey } from "../../measure/device";
import { PHASE_TITLES } from "../../measure/realm/client";
import type { Phase } from "../../measure/realm/setup";
import type { Benchmark } from "../../measure/schedule/benchmark";
import { formatSettings, parseSettings, type Settings } from "../../measure/schedule/settings";
import { BenchmarkReport } from "../../reports/benchmark-report";
import { navigate } from "../../router";
import { Notice } from "../../ui/notice";
import { useOutbox } from "../../ui/outbox-notice";
import { StartButton } from "../../ui/start-button";
import { BackendPicker } from "../benchmark/options";
import type { Runner } from "../benchmark/runner";

const IDLE: Stopped = { name: "idle" };

interface Props {
  survey: Survey | null;
  runner: Runner;
  search: string;
  mayStart: boolean;
}

export function LabPage({ name, ...rest }: Props & { name: string }): VNode {
  const experiment = findExperiment(name);
  useTitle(experiment?.question ?? "Lab");
  if (experiment) return <ExperimentPage experiment={experiment} {...rest} />;
  return (
    <div class="stack">
      <header>
        <h1>Ask this device</h1>
        <p class="quiet">Small experiments that check their own answers. Their runs are stored like any other.</p>
      </header>
      {name && <Notice tone="bad">There is no experiment “{name}”. Pick one below.</Notice>}
      <ul class="experiments">
        {EXPERIMENTS.map(({ name, question, about }) => (
          <li key={name}>
            <a class="card" href={`/lab/${name}`}>
              <h2>{question}</h2>
              <p class="quiet">{about}</p>
            </a>
          </li>
        ))}
      </ul>
    </div>
  );
}

function ExperimentPage({ experiment, survey, runner, search, mayStart }: Props & { experiment: Experiment }): VNode {
  const { settings, problems } = parseSettings(search);
  const change = (changes: Partial<Settings>): void =>
    navigate(`/lab/${experiment.name}${formatSettings({ ...settings, start: false, ...changes })}`, { replace: true });
  const stored = useFetch<LabExperiment>(`/api/page/lab/${experiment.name}`);
  const [latest] =
    useFetch<RunList>(stored.data && withQuery("/api/runs", { bundle: stored.data.id, limit: 1 })).data?.runs ?? [];
  // The runner serves every experiment, and may hold what became of another.
  const state = runner.request?.entries[0]?.lab?.experiment === experiment.name ? runner.state : IDLE;
  const own = "benchmark" in state ? state : null;
  const running = state.name === "running";
  const planned = survey && stored.data && planExperiment(experiment, stored.data, labelled(settings), survey.device);
  const start = (): void => {
    if (!planned?.entries.length) return;
    change({});
    runner.start(planned);
  };
  useEffect(() => {
    if (settings.start && mayStart && !problems.length && !running) start();
  });
  const leftOut = experiment.variants.filter(
    ({ title }) => planned && !planned.entries.some(({ lab }) => lab?.variant === title),
  );
  const isUnsent = useOutbox().runs.some((run) => run.benchmark === own?.benchmark.id);
  return (
    <div class="stack">
      <header>
        <p class="eyebrow">{running ? "Lab" : <a href="/lab">Lab</a>}</p>
        <h1>{experiment.question}</h1>
        <p class="quiet">{experiment.about}</p>
      </header>
      {[...problems, stored.error, state.name === "failed" && state.message].filter(Boolean).map((problem) => (
        <Notice key={problem} tone="bad">
          {problem}
        </Notice>
      ))}
      <form
        class="card stack"
        onSubmit={(event) => {
          event.preventDefault();
          if (running) runner.stop();
          else start();
        }}
      >
        <div class="choices">
          <BackendPicker {...{ settings, change, survey }} disabled={running} />
          <label class="inline">
            <input
              type="checkbox"
              checked={settings.small}
              disabled={running}
              onChange={() => change({ small: !settings.small })}
            />
            Only the smallest size, once
          </label>
        </div>
        {leftOut.map((variant) => (
          <p key={variant.title} class="quiet">
            “{variant.title}” is left out. It runs on{" "}
            {backendsOf(variant)
              .map((each) => BACKEND_TITLES[each])
              .join(", ")}
            .
          </p>
        ))}
        <div class="actions">
          <StartButton title="Run" isRunning={running} isReady={Boolean(planned?.entries.length)} />
          {!own && latest && <a href={`/benchmarks/${latest.benchmark}`}>The latest stored result</a>}
          <span class="quiet" role="status">
            {own?.name === "running"
              ? doing(own.benchmark, own.phase)
              : state.name === "stopped" && "Stopped. Nothing was stored."}
          </span>
        </div>
        {own?.name === "running" && (
          <progress class="accent" max={own.benchmark.turns.length} value={own.benchmark.next} aria-label="Trials" />
        )}
      </form>
      {own?.name === "done" && !isUnsent && (
        <>
          <BenchmarkReport id={own.benchmark.id} />
          <p>
            <a href={`/benchmarks/${own.benchmark.id}`}>Permanent link to this result</a>
          </p>
        </>
      )}
    </div>
  );
}

function doing({ entries, turns, next }: Benchmark, phase: Phase): string {
  const entry = entries[turns[next]?.entry ?? 0];
  const subject = entry?.lab && `${BACKEND_TITLES[entry.recipe.backend]}, ${entry.lab.variant}, size ${entry.lab.size}`;
  return `${subject}: ${PHASE_TITLES[phase]}. Keep this tab in view.`;
}
