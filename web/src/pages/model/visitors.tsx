// What the visitors of a shipped package have reported. These are no benchmark runs, and are never ranked with them.
import type { VNode } from "preact";
import { withQuery } from "../../api/client";
import { BACKEND_TITLES, type Backend, type Model, type VisitSummary } from "../../api/types";
import { formatMs, plural } from "../../format";
import { useFetch } from "../../hooks";
import { pairTitle } from "../../runtimes/table";
import { type Column, DataTable } from "../../ui/data-table";

type Group = VisitSummary["groups"][number];
type Trouble = VisitSummary["troubles"][number];

const REFRESH_MS = 15_000;
const EXPORTS = { json: "JSON", csv: "CSV", md: "Markdown" };
const CAUSES: Record<Trouble["code"], string> = {
  device: "the backend refused some work",
  download: "a file did not arrive whole",
  lost: "the GPU was lost",
  memory: "memory ran out",
  model: "the model could not be read",
  other: "of an unexpected error",
  shader: "a shader did not compile",
  unavailable: "the browser lacks or forbids something",
  unsupported: "the runtime lacks an op",
};

const formatRate = (share: number): string => `${Number((100 * share).toPrecision(share < 0.1 ? 2 : 3))}%`;

const times = (title: string, phase: "load" | "first" | "steady"): Column<Group> => ({
  title,
  numeric: true,
  cell: ({ [phase]: spread }) =>
    spread && (
      <>
        <span class="time">{formatMs(spread.median)}</span>
        <br />
        <small class="quiet time">p95 {formatMs(spread.p95)}</small>
      </>
    ),
});

const COLUMNS: Column<Group>[] = [
  { title: "Device", cell: ({ device }) => device },
  {
    title: "Backend",
    cell: ({ runtime, backend }) => (runtime && backend ? pairTitle({ runtime, backend }) : "Did not load"),
  },
  { title: "Visits", numeric: true, cell: ({ visits }) => visits.toLocaleString("en") },
  times("Load", "load"),
  times("First result", "first"),
  times("Steady", "steady"),
  { title: "Fell back", numeric: true, cell: ({ fell_back }) => formatRate(fell_back) },
  { title: "Failed", numeric: true, cell: ({ failed }) => formatRate(failed) },
];

function sentenceFor({ code, fallback, visits }: Trouble): string {
  const outcome = fallback ? `fell back from ${BACKEND_TITLES[fallback as Backend] ?? "the worker"}` : "failed";
  return `${plural(visits, "visit")} ${outcome} because ${CAUSES[code]}.`;
}

export function Visitors({ model }: { model: Model }): VNode | null {
  const { data } = useFetch<VisitSummary>(`/api/models/${model.id}/visits`, REFRESH_MS);
  if (!data) return null;
  return (
    <section class="card stack" aria-label="Visitors">
      <div>
        <h2>Visitors</h2>
        {data.visits ? (
          <p class="quiet">
            Of {plural(data.visits, "visit")}, {formatRate(data.fell_back)} fell back and {formatRate(data.failed)}{" "}
            failed. Times are medians, and 95% of visits took no longer than p95.
          </p>
        ) : (
          <p class="quiet">
            None has reported. To see your own visitors' times here, give <code>tensorlap ship</code> the option{" "}
            <code>--report-to</code>.
          </p>
        )}
      </div>
      {data.visits > 0 && (
        <>
          <DataTable
            label="Visits by device and backend"
            rows={data.groups}
            columns={COLUMNS}
            keyOf={({ device, runtime, backend }) => `${device} ${runtime} ${backend}`}
          />
          {data.troubles.length > 0 && (
            <ul class="quiet">
              {data.troubles.map(sentenceFor).map((sentence) => (
                <li key={sentence}>{sentence}</li>
              ))}
            </ul>
          )}
          <p class="actions quiet">
            Export these visits:
            {Object.entries(EXPORTS).map(([format, title]) => (
              <a
                key={format}
                class="button"
                href={withQuery("/api/export", { visits: 1, bundle: model.id, format })}
                download
              >
                {title}
              </a>
            ))}
          </p>
        </>
      )}
    </section>
  );
}
