import type { VNode } from "preact";
import type { FinishedTuning } from "../../api/types";
import { formatVersion } from "../../format";
import { useFetch, useTitle } from "../../hooks";
import { deviceOf } from "../../reports/run-parts";
import { Notice } from "../../ui/notice";
import { useRevision } from "../results/revision";
import { TuningReport } from "./report";

export function StoredTuningPage({ id }: { id: string }): VNode | null {
  const { data, error } = useFetch<FinishedTuning>(`/api/page/tunings/${id}`, 0, useRevision()?.id);
  useTitle(data ? `Tuning of ${data.model.name}` : "Tuning");
  if (!data) return error ? <Notice tone="bad">{error}</Notice> : null;
  const { model, attempts, outcome } = data;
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
        This page's address is a permanent link. <a href={`/tune?model=${model.id}`}>Tune it again</a>
      </p>
    </div>
  );
}
