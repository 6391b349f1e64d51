import type { VNode } from "preact";
import type { FinishedTuning } from "../../api/types";
import { formatVersion } from "../../format";
import { useFetch, useTitle } from "../../hooks";
import { deviceOf } from "../../reports/run-parts";
import { NotFetched } from "../../ui/dead-end";
import { useRevision } from "../results/revision";
import { linkTo } from "./choices";
import { TuningReport } from "./report";

export function StoredTuningPage({ id }: { id: string }): VNode | null {
  const fetched = useFetch<FinishedTuning>(`/api/page/tunings/${id}`, 0, useRevision()?.id);
  const { data } = fetched;
  useTitle(data ? `Tuning of ${data.model.name}` : "Tuning");
  if (!data) return <NotFetched fetched={fetched} thing="tuning" />;
  const { model, asked, attempts, outcome } = data;
  const again = linkTo({ ...asked, models: [model.id], minutes: asked.budget_seconds / 60 });
  return (
    <div class="stack">
      <header>
        <p class="eyebrow">
          <a href={`/models/${model.id}`}>{model.name}</a> · version {formatVersion(model.id)}
        </p>
        <h1>What suits {model.name}</h1>
        <p class="quiet">{attempts[0] && deviceOf(attempts[0].result)}</p>
      </header>
      <TuningReport {...{ model, attempts, outcome }} />
      <p>
        This page's address is a permanent link. <a href={again}>Tune it again</a>
      </p>
    </div>
  );
}
