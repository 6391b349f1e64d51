import type { VNode } from "preact";
import { BACKEND_TITLES, BACKENDS, type Backend, type Model, type RuntimeName } from "../../api/types";
import { rememberLabel } from "../../browser/identity";
import type { Survey } from "../../measure/device";
import { METHODS } from "../../measure/method";
import { formatFlags } from "../../measure/schedule/recipe";
import { chainOf, MAX_LABEL_LENGTH, type Settings } from "../../measure/schedule/settings";
import { pairsOf, RUNTIME_NAMES, RUNTIMES } from "../../runtimes/table";
import { BackendChoice } from "../../ui/backend-choice";
import { RecipeFields } from "./recipe-fields";

const SUSTAIN_SECONDS = [0, 60, 180, 600];
const TIMEOUT_SECONDS = [120, 300, 900, 3600];
const TRIALS = [1, 3, 20, 50];

/** A link may ask for a value that is not among the usual ones. */
export const including = (usual: readonly number[], own: number | null): number[] =>
  [...new Set([...usual, ...(own === null ? [] : [own])])].sort((a, b) => a - b);

interface Props {
  settings: Settings;
  change(changes: Partial<Settings>): void;
  disabled: boolean;
}

export function BackendPicker({ settings, change, disabled, survey }: Props & { survey: Survey | null }): VNode {
  const has = (backend: Backend): boolean => settings.backends.includes(backend);
  return (
    <fieldset disabled={disabled}>
      <legend>Backends</legend>
      <div class="chips">
        {BACKENDS.map((backend) => (
          <BackendChoice
            key={backend}
            type="checkbox"
            {...{ backend, survey }}
            checked={has(backend)}
            onChange={() => change({ backends: BACKENDS.filter((each) => has(each) !== (each === backend)) })}
          />
        ))}
      </div>
    </fieldset>
  );
}

export function RuntimePicker({ settings, change, disabled }: Props): VNode {
  const has = (runtime: RuntimeName): boolean => settings.runtimes.includes(runtime);
  return (
    <fieldset disabled={disabled}>
      <legend>Runtimes</legend>
      <div class="chips">
        {RUNTIME_NAMES.map((runtime) => (
          <label
            key={runtime}
            class="chip"
            title={`Runs on ${RUNTIMES[runtime].backends.map((each) => BACKEND_TITLES[each]).join(", ")}`}
          >
            <input
              type="checkbox"
              checked={has(runtime)}
              onChange={() => change({ runtimes: RUNTIME_NAMES.filter((each) => has(each) !== (each === runtime)) })}
            />
            {RUNTIMES[runtime].title}
          </label>
        ))}
      </div>
    </fieldset>
  );
}

/** What is wrong with a choice that leaves nothing to run. */
export function nothingToRun({ runtimes, backends }: Pick<Settings, "runtimes" | "backends">): string | null {
  const [runtime] = runtimes;
  if (!runtime) return "Choose at least one runtime.";
  if (!backends.length) return "Choose at least one backend.";
  if (pairsOf(runtimes, backends).length) return null;
  const { title, backends: own } = RUNTIMES[runtime];
  return `Choose a backend that ${title} runs on: ${own.map((each) => BACKEND_TITLES[each]).join(" or ")}.`;
}

export function PresetPicker({ settings, change, disabled }: Props): VNode {
  return (
    <fieldset disabled={disabled}>
      <legend>Method</legend>
      <div class="chips">
        {(["quick", "thorough"] as const).map((preset) => (
          <label key={preset} class="chip" title={`${settings.trials ?? METHODS[preset].trials} trials`}>
            <input
              type="radio"
              name="preset"
              checked={settings.preset === preset}
              onChange={() => change({ preset })}
            />
            {preset === "quick" ? "Quick" : "Thorough"}
          </label>
        ))}
        <label class="chip" title="Also find out why it is slow or wrong: by layer, by kernel and by batch size">
          <input type="checkbox" checked={settings.profile} onChange={() => change({ profile: !settings.profile })} />
          Profile
        </label>
      </div>
    </fieldset>
  );
}

export function ChainPicker({
  settings,
  change,
  disabled,
  models,
}: Props & { models: readonly Model[] }): VNode | null {
  const chain = chainOf(settings, models)?.chain;
  if (!chain) return null;
  return (
    <fieldset disabled={disabled}>
      <legend>Also as a chain of its parts</legend>
      <div class="fields">
        {models[0]?.manifest.parts.map(({ folder, outputs }, at) => (
          <label key={folder}>
            Part {at + 1}, up to {outputs.map(({ name }) => name).join(", ")}
            <select
              value={chain[at]}
              onChange={(event) => change({ chain: chain.with(at, event.currentTarget.value as Backend) })}
            >
              {BACKENDS.map((backend) => (
                <option key={backend} value={backend}>
                  {BACKEND_TITLES[backend]}
                </option>
              ))}
            </select>
          </label>
        ))}
      </div>
    </fieldset>
  );
}

export function MoreOptions({ settings, change, disabled }: Props): VNode {
  const duration = (title: string, key: "sustainSeconds" | "timeoutSeconds", usual: number[]): VNode => (
    <label>
      {title}
      <select value={settings[key]} onChange={(event) => change({ [key]: Number(event.currentTarget.value) })}>
        {including(usual, settings[key]).map((seconds) => (
          <option key={seconds} value={seconds}>
            {seconds === 0 ? "None" : seconds % 60 ? `${seconds} s` : `${seconds / 60} min`}
          </option>
        ))}
      </select>
    </label>
  );
  const flags = formatFlags(settings.flags);
  return (
    <details>
      <summary>More options{flags && ` (TF.js flags from the link: ${flags.replaceAll(",", ", ")})`}</summary>
      <fieldset disabled={disabled} class="fields" aria-label="More options">
        <label>
          Label for this device
          <input
            type="text"
            maxLength={MAX_LABEL_LENGTH}
            placeholder="Office phone"
            value={settings.label}
            onInput={({ currentTarget }) => {
              const label = currentTarget.value.replace(/\p{Cc}/gu, " ");
              rememberLabel(label);
              change({ label });
            }}
          />
        </label>
        {duration("Sustained load, for each backend", "sustainSeconds", SUSTAIN_SECONDS)}
        <label>
          Trials
          <select
            value={settings.trials ?? ""}
            onChange={(event) => change({ trials: Number(event.currentTarget.value) || null })}
          >
            <option value="">As the method has: {METHODS[settings.preset].trials}</option>
            {including(TRIALS, settings.trials).map((count) => (
              <option key={count} value={count}>
                {count}
              </option>
            ))}
          </select>
        </label>
        {duration("Time-out, for each step of a trial", "timeoutSeconds", TIMEOUT_SECONDS)}
        <RecipeFields {...{ settings, change }} />
        <label class="inline">
          <input
            type="checkbox"
            checked={settings.mainThread}
            onChange={() => change({ mainThread: !settings.mainThread })}
          />
          Measure main-thread blocking (the page will freeze)
        </label>
      </fieldset>
    </details>
  );
}
