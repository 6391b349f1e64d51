import type { VNode } from "preact";
import type { Cell, Environment, Overview } from "../../api/types";
import { HistoryChart } from "../../charts/history";
import { deviceOf } from "../../reports/run-parts";

const versionCount = ({ cells }: Environment): number =>
  cells.some(({ steady }) => steady) ? new Set(cells.map(({ bundle }) => bundle)).size : 0;

/** On the device that has run the most versions. */
export function History({ overview, isWanted }: { overview: Overview; isWanted(cell: Cell): boolean }): VNode | null {
  const [device] = overview.environments
    .map((each) => ({ ...each, cells: each.cells.filter(isWanted) }))
    .filter((each) => versionCount(each) > 1)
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
