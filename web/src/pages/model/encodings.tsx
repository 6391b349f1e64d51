// A model's encodings side by side, and which of them to ship.
import type { VNode } from "preact";
import { withQuery } from "../../api/client";
import type { Model, Trade } from "../../api/types";
import { formatBytes, formatMs } from "../../format";
import { useFetch } from "../../hooks";
import { type Column, DataTable } from "../../ui/data-table";

type Row = Trade["rows"][number];

const figure = (title: string, text: (row: Row) => string | 0 | null): Column<Row> => ({
  title,
  numeric: true,
  cell: (row) => text(row) || null,
});

function columnsFor({ chosen }: Trade, shown: string): Column<Row>[] {
  const name = ({ bundle, encoding, is_wrong }: Row): VNode => (
    <>
      {bundle === shown ? encoding : <a href={`/models/${bundle}`}>{encoding}</a>}{" "}
      {bundle === chosen && <span class="badge good">ship this</span>}
      {is_wrong && <span class="badge bad">wrong</span>}
    </>
  );
  return [
    { title: "Encoding", cell: name },
    figure("Download", (row) => formatBytes(row.download_bytes)),
    figure("Memory", (row) => row.memory_bytes && formatBytes(row.memory_bytes)),
    figure("First result", (row) => row.first_ms && formatMs(row.first_ms)),
    figure("Steady", (row) => row.steady_ms && formatMs(row.steady_ms)),
    { title: "Fastest on", cell: (row) => row.backend },
    { title: "Loss", wide: true, cell: (row) => row.loss },
  ];
}

export function Encodings({ model }: { model: Model }): VNode | null {
  const { data } = useFetch<Trade>(withQuery("/api/page/encodings", { bundle: model.id }));
  if (!data || !model.manifest.original_id) return null;
  if (data.rows.length < 2) {
    return (
      <section class="card" aria-label="Encodings">
        <h2>Encodings</h2>
        <p class="quiet">
          To see whether it could be smaller and faster, <a href="/upload">add it again</a> under the same name with
          another quantisation, or run <code>tensorlap tune</code> with <code>--encodings all</code>.
        </p>
      </section>
    );
  }
  const everyModel = new URLSearchParams(data.rows.map(({ bundle }) => ["model", bundle]));
  return (
    <section class="card stack" aria-label="Encodings">
      <div>
        <h2>Encodings</h2>
        <p>{data.advice}</p>
      </div>
      <DataTable label="Encodings" rows={data.rows} columns={columnsFor(data, model.id)} keyOf={(row) => row.bundle} />
      <p class="actions">
        <a class="button" href={`/?${everyModel}&runtimes=tensorlap`}>
          Benchmark them side by side
        </a>
        {data.device && <span class="quiet">These times are from {data.device}.</span>}
      </p>
    </section>
  );
}
