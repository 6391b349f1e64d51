import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Goal } from "../../api/types";
import type { Catalogue } from "../../catalogue";
import { useTitle } from "../../hooks";
import type { Survey } from "../../measure/device";
import { DEFAULTS } from "../../measure/schedule/settings";
import { navigate } from "../../router";
import { lazy } from "../../ui/lazy";
import { Notice } from "../../ui/notice";
import { Radios } from "../../ui/radios";
import { StartButton } from "../../ui/start-button";
import { ModelPicker } from "../benchmark/model-picker";
import { BackendPicker, including, nothingToRun, RuntimePicker } from "../benchmark/options";
import { chooseModels, UnknownModels } from "../benchmark/page";
import { type Choices, GOALS, linkTo, parseChoices } from "./choices";
import { EarlierTunings } from "./earlier";
import type { Tuner } from "./tuner";

const TuningReport = lazy(async () => (await import("./report")).TuningReport);

const BUDGET_MINUTES = [1, 3, 10, 30];

interface Props {
  catalogue: Catalogue;
  survey: Survey | null;
  tuner: Tuner;
  search: string;
}

export function TunePage({ catalogue, survey, tuner, search }: Props): VNode {
  useTitle("Tune");
  const choices = parseChoices(search);
  const { goal, minutes } = choices;
  const settings = { ...DEFAULTS, ...choices };
  const { chosen, unknown } = chooseModels(catalogue, settings);
  const backends = settings.backends.filter((backend) => goal !== "memory" || backend.startsWith("web"));
  const [model] = chosen;
  const { state } = tuner;
  const running = state.name === "running";
  const { runtimes } = settings;
  const lack = goal === "memory" && !backends.length ? "Choose WebGPU or WebGL." : nothingToRun({ runtimes, backends });
  const ready = survey && model && !lack;
  const change = (changes: Partial<Choices>): void => navigate(linkTo({ ...choices, ...changes }), { replace: true });
  // Only one that finishes while this view is open.
  const wasRunning = useRef(false);
  useEffect(() => {
    if (wasRunning.current && state.name === "done") navigate(`/tunings/${state.id}`);
    wasRunning.current = running;
  }, [state.name]);
  return (
    <div class="stack">
      <header>
        <h1>What suits your model on this device?</h1>
        <p class="quiet">
          Tries runtimes, backends and flags, checks each one's answers, and confirms the best afresh.
        </p>
      </header>
      <UnknownModels names={unknown} />
      <form
        class="card stack"
        onSubmit={(event) => {
          event.preventDefault();
          if (running) tuner.stop();
          else if (ready)
            tuner.start({ model, goal, runtimes, backends, budgetSeconds: 60 * minutes, device: survey.device });
        }}
      >
        <ModelPicker {...{ catalogue, chosen }} disabled={running} onChoose={(id) => change({ models: [id] })} />
        <div class="choices">
          <Radios
            legend="Goal"
            choices={Object.entries(GOALS) as [Goal, string][]}
            {...{ chosen: goal, disabled: running }}
            onChoose={(chosenGoal) => change({ goal: chosenGoal })}
          />
          <Radios
            legend="Time budget"
            choices={including(BUDGET_MINUTES, minutes).map((each) => [each, `${each} min`])}
            {...{ chosen: minutes, disabled: running }}
            onChoose={(budget) => change({ minutes: budget })}
          />
        </div>
        <div class="choices">
          <RuntimePicker {...{ settings, change }} disabled={running} />
          <BackendPicker {...{ settings, change, survey }} disabled={running} />
        </div>
        <div class="actions">
          <StartButton title="Tune" isRunning={running} isReady={Boolean(ready)} />
          <span class="quiet" role="status">
            {hint(tuner, lack)}
          </span>
          {state.name === "running" && <Clock startedAt={state.startedAt} budgetSeconds={60 * minutes} />}
        </div>
      </form>
      {state.name === "failed" && <Notice tone="bad">{state.message}</Notice>}
      {state.name === "running" && model && <TuningReport model={model} attempts={state.attempts} outcome={null} />}
      {!running && model && <EarlierTunings model={model} />}
    </div>
  );
}

function Clock({ startedAt, budgetSeconds }: { startedAt: number; budgetSeconds: number }): VNode {
  const [now, setNow] = useState(startedAt);
  useEffect(() => {
    const timer = setInterval(() => setNow(performance.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  const seconds = Math.round((now - startedAt) / 1000);
  return (
    <span class="quiet" role="timer">
      {seconds > budgetSeconds
        ? `${seconds} s, finishing past the ${budgetSeconds}`
        : `${seconds} of ${budgetSeconds} s`}
    </span>
  );
}

function hint({ state }: Tuner, lack: string | null): string {
  if (state.name === "running") return `${state.doing}. Keep this tab in view.`;
  if (lack) return lack;
  return state.name === "stopped" ? "Stopped. Nothing was stored." : "";
}
