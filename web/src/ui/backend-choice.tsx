import type { VNode } from "preact";
import type { Backend, RuntimeName } from "../api/types";
import type { Survey } from "../measure/device";
import { type Pair, RUNTIME_NAMES, RUNTIMES } from "../runtimes/table";
import { BackendName } from "./badges";
import { Radios } from "./radios";

interface Props {
  type: "radio" | "checkbox";
  backend: Backend;
  runtime?: RuntimeName;
  survey: Survey | null;
  checked: boolean;
  onChange(): void;
}

export function BackendChoice({ type, backend, runtime, survey, checked, onChange }: Props): VNode {
  const renderer = survey?.renderers[backend];
  return (
    <label class="chip">
      <input type={type} name="backend" checked={checked} onChange={onChange} />
      <BackendName {...{ backend, runtime }} software={typeof renderer === "object" && renderer.software} />
      {typeof renderer === "string" && (
        <span class="badge" title={renderer}>
          missing
        </span>
      )}
    </label>
  );
}

/** One runtime, and one of its backends. */
export function PairChoice({
  pair,
  survey,
  onChange,
}: {
  pair: Pair;
  survey: Survey | null;
  onChange(pair: Pair): void;
}): VNode {
  const onRuntime = (runtime: RuntimeName): void => {
    const { backends } = RUNTIMES[runtime];
    onChange({ runtime, backend: backends.includes(pair.backend) ? pair.backend : (backends[0] as Backend) });
  };
  return (
    <div class="choices">
      <Radios
        legend="Runtime"
        choices={RUNTIME_NAMES.map((name) => [name, RUNTIMES[name].title])}
        chosen={pair.runtime}
        onChoose={onRuntime}
      />
      <fieldset>
        <legend>Backend</legend>
        <div class="chips">
          {RUNTIMES[pair.runtime].backends.map((backend) => (
            <BackendChoice
              key={backend}
              type="radio"
              {...{ backend, survey }}
              runtime={pair.runtime}
              checked={backend === pair.backend}
              onChange={() => onChange({ ...pair, backend })}
            />
          ))}
        </div>
      </fieldset>
    </div>
  );
}
