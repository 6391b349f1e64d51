import { Fragment, type VNode } from "preact";
import {
  BACKEND_TITLES,
  type Backend,
  backendsOf,
  type Estimate,
  type Recipe,
  type Result,
  type RuntimeName,
  type Summary,
  type Verdict,
} from "../api/types";
import { formatMargin, formatMs } from "../format";
import { DEFAULT_RUNTIME, RUNTIMES, runtimePrefix, swatchOf } from "../runtimes/table";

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

interface NameProps {
  /** The runtime's name and a space, or nothing. */
  prefix?: string;
  software?: boolean;
}

export function BackendName({
  backend,
  runtime = DEFAULT_RUNTIME,
  prefix,
  software,
}: NameProps & { backend: Backend; runtime?: RuntimeName }): VNode {
  return (
    <span class="backend">
      <span class={`swatch ${swatchOf({ runtime, backend })}`} />
      {prefix}
      {BACKEND_TITLES[backend]}
      {software && <SoftwareBadge />}
    </span>
  );
}

/** Its runtime and backend, or for a chain all its backends. */
export function RecipeName({
  recipe,
  prefix = runtimePrefix(recipe),
  software,
}: NameProps & { recipe: Recipe }): VNode {
  const backends = backendsOf(recipe);
  return (
    <>
      {backends.map((backend, at) => (
        <Fragment key={at}>
          {at > 0 && " → "}
          <BackendName
            backend={backend}
            runtime={recipe.runtime}
            prefix={at ? "" : prefix}
            software={software && at === backends.length - 1}
          />
        </Fragment>
      ))}
    </>
  );
}

export interface RunNameProps {
  run: Result;
  /** The runs of other benchmarks that are listed with it. */
  among?: readonly Result[];
}

/** With its runtime where the server's name for it has that, or where those that it stands among need it. */
export function RunName({ run, among = [], software }: RunNameProps & { software?: boolean }): VNode {
  const named = `${RUNTIMES[run.recipe.runtime].title} `;
  const others = among.map(({ recipe }) => recipe);
  const prefix = run.backend_name.startsWith(named) ? named : runtimePrefix(run.recipe, others);
  return <RecipeName recipe={run.recipe} prefix={prefix} software={software} />;
}

export function Time({ estimate }: { estimate: Estimate }): VNode {
  const { value, low, high } = estimate;
  return (
    <span class="time" title={low && high ? `95% interval: ${formatMs(low)} to ${formatMs(high)}` : "One trial"}>
      {formatMs(value)} <small>{formatMargin(estimate)}</small>
    </span>
  );
}

const CACHES: Record<Summary["first_cache"], [label: string, meaning: string]> = {
  cold: ["cold", "A new browser, with empty caches."],
  unknown: ["probably cold", "Nothing of this model was in the browser's caches, as far as a page can tell."],
  warm: ["warm", "This browser had run the model before. A new visitor waits longer."],
};

/** A first result, which means little without the state of the browser's caches. */
export function FirstTime({ estimate, cache }: { estimate: Estimate; cache: Summary["first_cache"] }): VNode {
  const [label, meaning] = CACHES[cache];
  return (
    <span class="first">
      <Time estimate={estimate} />{" "}
      <small class={`cache ${cache}`} title={meaning}>
        {label}
      </small>
    </span>
  );
}
