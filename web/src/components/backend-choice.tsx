import type { VNode } from "preact";
import type { Backend } from "../api/types";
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
