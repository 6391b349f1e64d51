import type { VNode } from "preact";
import { BACKENDS, type Backend } from "../api/types";
import type { Survey } from "../measure/device";
import { BackendName } from "./badges";

interface Props {
  type: "radio" | "checkbox";
  backend: Backend;
  survey: Survey | null;
  checked: boolean;
  onChange(): void;
}

export function BackendChoice({ type, backend, survey, checked, onChange }: Props): VNode {
  const renderer = survey?.renderers[backend];
  return (
    <label class="chip">
      <input type={type} name="backend" checked={checked} onChange={onChange} />
      <BackendName backend={backend} software={typeof renderer === "object" && renderer.software} />
      {typeof renderer === "string" && (
        <span class="badge" title={renderer}>
          missing
        </span>
      )}
    </label>
  );
}

export function OneBackend(props: {
  backend: Backend;
  survey: Survey | null;
  onChange(backend: Backend): void;
}): VNode {
  return (
    <fieldset>
      <legend>Backend</legend>
      <div class="chips">
        {BACKENDS.map((each) => (
          <BackendChoice
            key={each}
            type="radio"
            backend={each}
            survey={props.survey}
            checked={each === props.backend}
            onChange={() => props.onChange(each)}
          />
        ))}
      </div>
    </fieldset>
  );
}
