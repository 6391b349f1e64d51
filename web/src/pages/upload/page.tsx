import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { post } from "../../api/client";
import type { Conversion, ConversionList, Model } from "../../api/types";
import type { Catalogue } from "../../catalogue";
import { formatDate } from "../../format";
import { useFetch, useTitle } from "../../hooks";
import { Notice } from "../../ui/notice";
import { Prose } from "../../ui/prose";
import { TokenForm } from "../../ui/token-form";
import { ModelActions, ModelSummary } from "../model/summary";
import { inFormWords } from "./fields";
import { UploadForm } from "./form";

const [BUSY_POLL_MS, IDLE_POLL_MS, SHOWN] = [500, 5000, 10];
const TONES: Record<Conversion["state"], string> = {
  queued: "",
  running: "",
  done: "good",
  failed: "bad",
  cancelled: "warn",
};

const isUnfinished = ({ state }: Conversion): boolean => state === "queued" || state === "running";

export function UploadPage({ catalogue }: { catalogue: Catalogue }): VNode {
  useTitle("Add a model");
  const { status, models } = catalogue;
  const [changes, setChanges] = useState(0);
  const [isBusy, setBusy] = useState(false);
  const list = useFetch<ConversionList>(
    status?.manages ? "/api/conversions" : null,
    isBusy ? BUSY_POLL_MS : IDLE_POLL_MS,
    changes,
  );
  const conversions = list.data?.conversions ?? [];
  const unfinished = conversions.filter(isUnfinished).length;
  useEffect(() => {
    setBusy(unfinished > 0);
    catalogue.refresh();
  }, [unfinished, conversions[0]?.id]);
  const changed = (): void => setChanges((count) => count + 1);
  return (
    <div class="stack">
      <header>
        <h1>Add a model</h1>
        <p class="quiet">The server converts it for the browser, and checks the result against Python's answers.</p>
      </header>
      {status?.manages && <UploadForm maxBytes={status.upload_bytes} conversions={conversions} onSent={changed} />}
      {status && !status.manages && (
        <TokenForm title="That needs a token that manages">
          <p>
            Open the link that <code>tensorlap serve</code> printed, or make one with{" "}
            <code>tensorlap token create NAME --manage</code>.
          </p>
        </TokenForm>
      )}
      {list.error && <Notice tone="bad">{list.error}</Notice>}
      {conversions
        .filter((each, at) => at < SHOWN || isUnfinished(each))
        .map((each, at) => (
          <ConversionCard
            key={each.id}
            conversion={each}
            model={models?.find(({ id }) => id === each.bundle)}
            isOpen={at === 0}
            onChange={changed}
          />
        ))}
    </div>
  );
}

function ConversionCard(props: {
  conversion: Conversion;
  model: Model | undefined;
  isOpen: boolean;
  onChange(): void;
}): VNode {
  const { conversion, model, isOpen, onChange } = props;
  const { id, state, message, request, created_at } = conversion;
  return (
    <section class="card" aria-label={`Conversion of ${request.filename}`}>
      <div class="heading">
        <h2>
          {model ? <a href={`/models/${model.id}`}>{request.filename}</a> : request.filename}{" "}
          <span class={`badge ${TONES[state]}`}>{state}</span>
        </h2>
        <span class="quiet">{formatDate(created_at)}</span>
      </div>
      {isUnfinished(conversion) && (
        <div class="heading">
          <span class="preparing" role="status">
            <span class="spinner" />
            {message ?? "Waiting for a worker"}…
          </span>
          <button type="button" onClick={() => post(`/api/conversions/${id}/cancel`).then(onChange, onChange)}>
            Cancel
          </button>
        </div>
      )}
      {state === "failed" && (
        <p class="explanation">
          <Prose text={inFormWords(message ?? "")} />
        </p>
      )}
      {model && isOpen && (
        <div class="stack">
          <ModelSummary model={model} />
          <p class="actions">
            <ModelActions model={model} />
          </p>
        </div>
      )}
    </section>
  );
}
