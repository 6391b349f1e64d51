import { Fragment, type VNode } from "preact";
import { BACKEND_TITLES, type Backend, type Estimate, type Recipe, type Verdict } from "../api/types";
import { formatMargin, formatMs } from "../format";

export function VerdictBadge({ verdict }: { verdict: Verdict }): VNode {
  return <span class={`badge ${verdict}`}>{verdict}</span>;
}

export function SoftwareBadge(): VNode {
  return (
    <span class="badge software" title="The CPU stands in for a GPU here, so a real GPU's times will differ.">
      software
    </span>
  );
}

export function BackendName({ backend, software }: { backend: Backend; software?: boolean }): VNode {
  return (
    <span class="backend">
      <span class={`swatch ${backend}`} />
      {BACKEND_TITLES[backend]}
      {software && <SoftwareBadge />}
    </span>
  );
}

/** Its backend, or for a chain all of them. */
export function RecipeName({ recipe, software }: { recipe: Recipe; software?: boolean }): VNode {
  return (
    <>
      {recipe.chain.slice(0, -1).map((backend, at) => (
        <Fragment key={at}>
          <BackendName backend={backend} />
          {" → "}
        </Fragment>
      ))}
      <BackendName backend={recipe.backend} software={software} />
    </>
  );
}

export function Time({ estimate }: { estimate: Estimate }): VNode {
  const { value, low, high } = estimate;
  return (
    <span class="time" title={low && high ? `95% interval: ${formatMs(low)} to ${formatMs(high)}` : "One trial"}>
      {formatMs(value)} <small>{formatMargin(estimate)}</small>
    </span>
  );
}
