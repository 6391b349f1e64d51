import type { VNode } from "preact";
import { withQuery } from "../../api/client";
import type { Result } from "../../api/types";
import type { Catalogue } from "../../catalogue";
import { useFetch, useTitle } from "../../hooks";
import { RunReport } from "../../reports/run-report";
import { navigate } from "../../router";
import { NotFetched } from "../../ui/dead-end";
import { DeleteButton } from "../../ui/delete-button";
import { useRevision } from "./revision";

export function RunPage({ id, catalogue: { models, status } }: { id: string; catalogue: Catalogue }): VNode | null {
  const fetched = useFetch<Result>(`/api/runs/${id}`, 0, useRevision()?.id);
  const run = fetched.data;
  useTitle(run ? `${run.model} on ${run.backend_name}` : "Run");
  const model = models?.find((each) => each.id === run?.bundle) ?? null;
  if (!run || !(model || run.lab)) return <NotFetched fetched={fetched} thing="run" />;
  return (
    <RunReport model={model} run={run}>
      <p class="actions">
        <a class="button" href={`/benchmarks/${run.benchmark}`}>
          Whole benchmark
        </a>
        {model && (
          <a class="button" href={`/models/${model.id}`}>
            The model
          </a>
        )}
        <a class="button" href={withQuery("/api/export", { id, format: "html" })} download>
          Save as HTML
        </a>
        <a class="button" href={withQuery("/api/export", { id, format: "json" })} download>
          Save as JSON
        </a>
        {run.breakdown && (
          <a class="button" href={withQuery("/api/export", { id, format: "trace" })} download>
            Save a trace for Perfetto
          </a>
        )}
        {status?.manages && (
          <DeleteButton path={`/api/runs/${id}`} question="Delete this run?" onDeleted={() => navigate("/results")} />
        )}
      </p>
    </RunReport>
  );
}
