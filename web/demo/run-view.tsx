import type { VNode } from "preact";
import { BACKEND_TITLES, measured, type Pace, type Run } from "../src/api/types";
import { formatMs, formatRate } from "../src/format";
import { median } from "../src/times";

export function RunView({ run }: { run: Run }): VNode {
  const { recipe, outcome } = run;
  const [first] = measured(run)?.trials ?? [];
  const steady = measured(run)?.trials.map((trial) => median(trial.steady_ms)) ?? [];
  const tick = measured(run)?.engine.clock_ms ?? 0;
  const paceOf = (figure: keyof Pace, show: (ms: number) => string): string | null => {
    const times = measured(run)?.trials.flatMap(({ pace }) => pace?.[figure] ?? []) ?? [];
    return times.length ? show(median(times)) : null;
  };
  const each = median(steady) > tick ? formatMs(median(steady)) : `Under ${formatMs(2 * tick)}`;
  const figures = {
    "Each after that": !first?.pace?.token_ms && each,
    "First token": paceOf("first_token_ms", formatMs),
    "Reads the prompt at": paceOf("prompt_ms", (ms) => formatRate(1000 / ms)),
    "Writes at": paceOf("token_ms", (ms) => formatRate(1000 / ms)),
    "Each second of sound": paceOf("sound_ms", formatMs),
  };
  const words = {
    ok: "Right answers",
    wrong: "Wrong answers",
    disturbed: "The tab was hidden",
    failed: "Failed",
    unavailable: "Not available",
  };
  return (
    <li class="run">
      <h3>
        {recipe.runtime === "tfjs" && "TF.js "}
        {BACKEND_TITLES[recipe.backend]} <span class={`badge ${outcome.verdict}`}>{words[outcome.verdict]}</span>
      </h3>
      {first && outcome.verdict === "ok" && (
        <dl>
          <div>
            <dt>First result, {first.shader_cache === "warm" ? "warm" : "probably cold"}</dt>
            <dd>{formatMs(first.backend_ms + first.download_ms + first.load_ms + first.first_ms)}</dd>
          </div>
          {Object.entries(figures).map(
            ([title, figure]) =>
              figure && (
                <div key={title}>
                  <dt>{title}</dt>
                  <dd>{figure}</dd>
                </div>
              ),
          )}
        </dl>
      )}
      {"reason" in outcome && <p class="quiet">{outcome.reason}.</p>}
    </li>
  );
}
