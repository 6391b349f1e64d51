import type { VNode } from "preact";
import type { Environment, Overview } from "../../api/types";
import { HistoryChart } from "../../charts/history";
import { deviceOf } from "../../reports/run-parts";

const versionCount = ({ cells }: Environment): number =>
  cells.some(({ steady }) => steady) ? new Set(cells.map(({ bundle }) => bundle)).size : 0;

/** On one device: the chosen one, or else the one that has run the most versions. */
export function History({
  overview,
  environment,
}: {
  overview: Overview;
  environment: string | undefined;
}): VNode | null {
  const [device] = overview.environments
    .filter((each) => (!environment || each.id === environment) && versionCount(each) > 1)
    .sort((a, b) => versionCount(b) - versionCount(a));
  if (!device) return null;
  const versions = [...overview.versions].reverse();
  return (
    <section class="stack" aria-label="History">
      <div class="pair">
        <HistoryChart metric="first" versions={versions} cells={device.cells} />
        <HistoryChart metric="steady" versions={versions} cells={device.cells} />
      </div>
      <p class="quiet">History on {deviceOf(device)}. The Device filter shows another's.</p>
    </section>
  );
}
