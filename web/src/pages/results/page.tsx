import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { withQuery } from "../../api/client";
import { BACKEND_TITLES, BACKENDS, type Cell, type Devices, type Model, type Overview } from "../../api/types";
import { formatDate, formatVersion } from "../../format";
import { useFetch, useTitle } from "../../hooks";
import { deviceOf } from "../../reports/run-parts";
import { navigate } from "../../router";
import { RUNTIME_NAMES, RUNTIMES } from "../../runtimes/table";
import { Notice } from "../../ui/notice";
import { History } from "./history";
import { Matrix } from "./matrix";
import { useRevision } from "./revision";
import { RunTable } from "./run-table";
import { TickBar, useTicks } from "./ticks";

const VERDICTS = ["ok", "wrong", "disturbed", "failed", "unavailable"];
const EXPORTS = { json: "JSON", csv: "CSV", md: "Markdown" };

export function ResultsPage({ models, search }: { models: readonly Model[] | null; search: string }): VNode {
  useTitle("Results");
  const filters = Object.fromEntries(new URLSearchParams(search));
  const { model, bundle, runtime, backend, verdict, environment } = filters;
  const query = { model, bundle, runtime, backend, verdict, environment };
  const change = (changes: Record<string, string>): void =>
    navigate(withQuery("/results", { ...query, ...changes }), { scroll: false });

  const revision = useRevision();
  const newest = revision?.newest_model;
  // With no filter, the model that ran last when the view was opened. Later arrivals do not take it from the reader.
  const [opened, setOpened] = useState(newest);
  const shown = model ?? opened;
  const overview = useFetch<Overview>(
    shown ? withQuery("/api/page/overview", { model: shown }) : null,
    0,
    revision?.id,
  );
  const isEmptied = !model && overview.data?.environments.length === 0;
  useEffect(() => {
    if (!opened || isEmptied) setOpened(newest);
  }, [newest, isEmptied]);
  const devices = useFetch<Devices>(withQuery("/api/page/devices", { model }), 0, revision?.id).data?.environments;
  const isWanted = (cell: Cell): boolean =>
    (["runtime", "backend", "verdict"] as const).every((key) => !query[key] || cell[key] === query[key]);
  const onDevice = overview.data && {
    ...overview.data,
    environments: overview.data.environments.filter(({ id }) => !environment || id === environment),
  };
  const ticks = useTicks(revision?.id);
  const names = [...new Set([...(models ?? []).map(({ name }) => name), ...[model ?? [], newest ?? []].flat()])];
  const versions = (models ?? []).filter(({ id, name }) => name === model || id === bundle);

  return (
    <div class="stack">
      <header>
        <h1>Results</h1>
        <p class="quiet">Every run that this server has collected. New ones appear as they arrive.</p>
      </header>
      {overview.error && !overview.isMissing && <Notice tone="bad">{overview.error}</Notice>}
      {revision && !newest && (
        <section class="card">
          <h2>No runs yet</h2>
          <p>
            <a href="/">Run a benchmark</a> here, or <code>tensorlap bench my.keras</code> in a terminal.
          </p>
        </section>
      )}
      {revision && newest && (
        <>
          <fieldset class="fields" aria-label="Filters">
            <Filter
              title="Model"
              value={model}
              choices={names.map((name) => [name, name])}
              onChange={(model) => change({ model, bundle: "", environment: "" })}
            />
            {(versions.length > 1 || bundle) && (
              <Filter
                title="Version"
                value={bundle}
                choices={versions.map(({ id, added_at }) => [id, `${formatVersion(id)} · ${formatDate(added_at)}`])}
                onChange={(bundle) => change({ bundle })}
              />
            )}
            <Filter
              title="Device"
              value={environment}
              choices={(devices ?? []).map((each) => [each.id, deviceOf(each)])}
              onChange={(environment) => change({ environment })}
            />
            <Filter
              title="Runtime"
              value={runtime}
              choices={RUNTIME_NAMES.map((each) => [each, RUNTIMES[each].title])}
              onChange={(runtime) => change({ runtime })}
            />
            <Filter
              title="Backend"
              value={backend}
              choices={BACKENDS.map((each) => [each, BACKEND_TITLES[each]])}
              onChange={(backend) => change({ backend })}
            />
            <Filter
              title="Verdict"
              value={verdict}
              choices={VERDICTS.map((each) => [each, each])}
              onChange={(verdict) => change({ verdict })}
            />
          </fieldset>
          {Object.values(query).some(Boolean) && (
            <p>
              <a href="/results">Clear the filters</a>
            </p>
          )}
          {onDevice && (
            <>
              <Matrix overview={onDevice} bundle={bundle} isWanted={isWanted} />
              <History overview={onDevice} isWanted={isWanted} />
            </>
          )}
          <RunTable
            {...{ query, ticks }}
            cursors={filters.before?.split(",") ?? []}
            revision={revision.id}
            onPage={(cursors) => change({ before: cursors.join() })}
          />
          <p class="actions quiet">
            Export these runs:
            {Object.entries(EXPORTS).map(([format, title]) => (
              <a key={format} class="button" href={withQuery("/api/export", { ...query, format })} download>
                {title}
              </a>
            ))}
          </p>
          <TickBar ticks={ticks} models={models ?? []} />
        </>
      )}
    </div>
  );
}

interface FilterProps {
  title: string;
  value: string | undefined;
  choices: readonly (readonly [string, string])[];
  onChange(value: string): void;
}

function Filter({ title, value, choices, onChange }: FilterProps): VNode {
  return (
    <label>
      {title}
      <select value={value ?? ""} onChange={(event) => onChange(event.currentTarget.value)}>
        <option value="">All</option>
        {value && choices.every(([choice]) => choice !== value) && <option value={value}>One that is gone</option>}
        {choices.map(([choice, text]) => (
          <option key={choice} value={choice}>
            {text}
          </option>
        ))}
      </select>
    </label>
  );
}
