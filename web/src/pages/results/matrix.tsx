// Devices by runtimes and backends, for one version of a model.
import type { VNode } from "preact";
import type { Cell, Environment, Overview } from "../../api/types";
import { formatBytes, formatVersion } from "../../format";
import { formatPair, pairsOf, pairTitle } from "../../runtimes/table";
import { FirstTime, SoftwareBadge, Time, VerdictBadge } from "../../ui/badges";
import { type Column, DataTable } from "../../ui/data-table";

interface Props {
  overview: Overview;
  bundle: string | undefined;
  isWanted(cell: Cell): boolean;
}

export function Matrix({ overview, bundle, isWanted }: Props): VNode | null {
  const { environments } = overview;
  const hasRun = (version: string): boolean =>
    environments.some(({ cells }) => cells.some((x) => x.bundle === version));
  const version = overview.versions.find(({ id }) => (!bundle || id === bundle) && hasRun(id));
  if (!version) return null;
  // Unless one version is asked for, a device that has not run the newest shows the last that it did.
  const candidates = bundle ? [version] : overview.versions;
  const latestOf = (cells: Cell[]): Cell[] => {
    const newestFirst = candidates.flatMap(({ id }) => cells.filter((cell) => cell.bundle === id));
    return pairsOf().flatMap((pair) => newestFirst.find((cell) => formatPair(cell) === formatPair(pair)) ?? []);
  };
  const rows = environments
    .map((each) => ({ ...each, cells: latestOf(each.cells).filter(isWanted) }))
    .filter(({ cells }) => cells.length);
  if (!rows.length) return null;
  const shown = rows.flatMap(({ cells }) => cells);
  const columns = pairsOf().map(
    (pair): Column<Environment> => ({
      title: pairTitle(pair, shown),
      cell({ cells }) {
        const cell = cells.find((each) => formatPair(each) === formatPair(pair));
        return cell && <MatrixCell cell={cell} isOlder={cell.bundle !== version.id} />;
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
        rows={rows}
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

function MatrixCell({ cell, isOlder }: { cell: Cell; isOlder: boolean }): VNode {
  return (
    <a class="cell" href={`/runs/${cell.run}`}>
      {isOlder && <small class="older">older version, {formatVersion(cell.bundle)}</small>}
      <span>
        <VerdictBadge verdict={cell.verdict} /> {cell.software && <SoftwareBadge />}
      </span>
      {cell.first && (
        <span>
          <small>first</small> <FirstTime estimate={cell.first} cache={cell.first_cache ?? "unknown"} />
        </span>
      )}
      {cell.cold_first && (
        <span>
          <small>first</small> <Time estimate={cell.cold_first} /> <small>earlier, not warm</small>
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
