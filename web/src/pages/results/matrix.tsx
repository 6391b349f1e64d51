// Devices by runtimes and backends, for one version of a model.
import type { VNode } from "preact";
import type { Cell, Environment, Overview } from "../../api/types";
import { formatBytes, formatVersion } from "../../format";
import { formatPair, pairsOf, pairTitle } from "../../runtimes/table";
import { SoftwareBadge, Time, VerdictBadge } from "../../ui/badges";
import { type Column, DataTable } from "../../ui/data-table";

interface Props {
  overview: Overview;
  bundle: string | undefined;
  environment: string | undefined;
}

export function Matrix({ overview, bundle, environment }: Props): VNode | null {
  const environments = overview.environments.filter(({ id }) => !environment || id === environment);
  const rowsOf = (version: string): Environment[] =>
    environments
      .map((each) => ({ ...each, cells: each.cells.filter((cell) => cell.bundle === version) }))
      .filter(({ cells }) => cells.length);
  const version = overview.versions.find(({ id }) => (bundle ? id === bundle : rowsOf(id).length));
  if (!version || !rowsOf(version.id).length) return null;
  const shown = rowsOf(version.id).flatMap(({ cells }) => cells);
  const columns = pairsOf().map(
    (pair): Column<Environment> => ({
      title: pairTitle(pair, shown),
      cell({ cells }) {
        const cell = cells.find((each) => formatPair(each) === formatPair(pair));
        return cell && <MatrixCell cell={cell} />;
      },
    }),
  );
  return (
    <section class="card">
      <h2>{version.name}, by device</h2>
      <p class="quiet">
        Version {formatVersion(version.id)}. Each cell is the latest run; unlike devices are never pooled.
      </p>
      <DataTable
        label="Devices by backends"
        class="matrix"
        rows={rowsOf(version.id)}
        columns={[{ title: "Device", cell: deviceCell }, ...columns]}
        keyOf={({ id }) => id}
      />
    </section>
  );
}

function deviceCell({ device_name, label, recipe }: Environment): VNode {
  const [browser, ...hardware] = device_name.split(", ");
  return (
    <>
      {label ?? browser}
      <small>{(label ? [browser, ...hardware] : hardware).join(", ")}</small>
      <small class="code">{recipe.join(", ")}</small>
    </>
  );
}

function MatrixCell({ cell }: { cell: Cell }): VNode {
  return (
    <a class="cell" href={`/runs/${cell.run}`}>
      <span>
        <VerdictBadge verdict={cell.verdict} /> {cell.software && <SoftwareBadge />}
      </span>
      {cell.first && (
        <span>
          <small>first</small> <Time estimate={cell.first} />
        </span>
      )}
      {cell.steady && (
        <span>
          <small>steady</small> <Time estimate={cell.steady} />
        </span>
      )}
      {cell.gpu_bytes !== null && (
        <span>
          <small>GPU</small> {formatBytes(cell.gpu_bytes)}
        </span>
      )}
    </a>
  );
}
