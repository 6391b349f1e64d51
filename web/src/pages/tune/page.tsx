import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { BACKENDS, type Goal } from "../../api/types";
import type { Catalogue } from "../../catalogue";
import { useTitle } from "../../hooks";
import type { Survey } from "../../measure/device";
import { DEFAULTS, parseSettings, type Settings } from "../../measure/schedule/settings";
import { navigate } from "../../router";
import { lazy } from "../../ui/lazy";
import { Notice } from "../../ui/notice";
import { Radios } from "../../ui/radios";
import { StartButton } from "../../ui/start-button";
import { ModelPicker } from "../benchmark/model-picker";
import { BackendPicker, nothingToRun, RuntimePicker } from "../benchmark/options";
import { chooseModels } from "../benchmark/page";
import type { Tuner } from "./tuner";

const TuningReport = lazy(async () => (await import("./report")).TuningReport);

const GOALS: Record<Goal, string> = { first: "First result", steady: "Steady time", memory: "GPU memory" };
const BUDGET_MINUTES = [1, 3, 10, 30];

interface Props {
  catalogue: Catalogue;
  survey: Survey | null;
  tuner: Tuner;
  search: string;
}

export function TunePage({ catalogue, survey, tuner, search }: Props): VNode {
  useTitle("Tune");
  const [goal, setGoal] = useState<Goal>("steady");
  const [minutes, setMinutes] = useState(3);
  const [settings, setSettings] = useState<Settings>({ ...DEFAULTS, backends: BACKENDS.slice(0, 3) });
  const chosen = chooseModels(catalogue, parseSettings(search).settings).chosen.slice(0, 1);
  const backends = settings.backends.filter((backend) => goal !== "memory" || backend.startsWith("web"));
  const [model] = chosen;
  const { state } = tuner;
  const running = state.name === "running";
  const { runtimes } = settings;
  const lack = goal === "memory" && !backends.length ? "Choose WebGPU or WebGL." : nothingToRun({ runtimes, backends });
  const ready = survey && model && !lack;
  const change = (changes: Partial<Settings>): void => setSettings({ ...settings, ...changes });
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
      <form
        class="card stack"
        onSubmit={(event) => {
          event.preventDefault();
          if (running) tuner.stop();
          else if (ready)
            tuner.start({ model, goal, runtimes, backends, budgetSeconds: 60 * minutes, device: survey.device });
        }}
      >
        <ModelPicker
          {...{ catalogue, chosen }}
          disabled={running}
          onChoose={(id) => navigate(`/tune?model=${id}`, { replace: true })}
        />
        <div class="choices">
          <Radios
            legend="Goal"
            choices={Object.entries(GOALS) as [Goal, string][]}
            {...{ chosen: goal, onChoose: setGoal, disabled: running }}
          />
          <Radios
            legend="Time budget"
            choices={BUDGET_MINUTES.map((each) => [each, `${each} min`])}
            {...{ chosen: minutes, onChoose: setMinutes, disabled: running }}
          />
        </div>
        <div class="choices">
          <RuntimePicker {...{ settings, change }} disabled={running} />
          <BackendPicker {...{ settings, change, survey }} disabled={running} />
        </div>
        <div class="actions">
          <StartButton title="Tune" isRunning={running} isReady={Boolean(ready)} />
          {state.name === "done" && <a href={`/tunings/${state.id}`}>The last result</a>}
          <span class="quiet" role="status">
            {hint(tuner, lack)}
          </span>
        </div>
      </form>
      {state.name === "failed" && <Notice tone="bad">{state.message}</Notice>}
      {state.name === "running" && model && <TuningReport model={model} attempts={state.attempts} outcome={null} />}
    </div>
  );
}

function hint({ state, request }: Tuner, lack: string | null): string {
  if (state.name === "running") {
    const time = `${Math.round(state.spentSeconds)} of ${request?.budgetSeconds} s`;
    return `${state.doing} (${time}). Keep this tab in view.`;
  }
  if (lack) return lack;
  return state.name === "stopped" ? "Stopped. Nothing was stored." : "";
}
