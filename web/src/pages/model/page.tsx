import type { VNode } from "preact";
import { withQuery } from "../../api/client";
import type { Catalogue } from "../../catalogue";
import { formatDate, formatVersion } from "../../format";
import { useTitle } from "../../hooks";
import type { Survey } from "../../measure/device";
import { navigate } from "../../router";
import { NoSuch } from "../../ui/dead-end";
import { DeleteButton } from "../../ui/delete-button";
import { Encodings } from "./encodings";
import { ModelActions, ModelSummary } from "./summary";
import { TryIt } from "./try-it";
import { Usage } from "./usage";
import { Visitors } from "./visitors";

export function ModelPage({
  id,
  catalogue,
  survey,
}: {
  id: string;
  catalogue: Catalogue;
  survey: Survey | null;
}): VNode | null {
  const { models } = catalogue;
  const model = models?.find((each) => each.id === id);
  useTitle(model?.name ?? "Model");
  if (!model) return models && <NoSuch thing="model" />;
  const { description, image, inputs, labels, task, text } = model.manifest;
  const mayTakePhotos = inputs.some(({ shape }) => shape?.length === 4);
  return (
    <div class="stack">
      <header>
        <p class="eyebrow">
          Version {formatVersion(id)} · {formatDate(model.added_at)}
        </p>
        <h1>{model.name}</h1>
        {description && <p class="quiet">{description}</p>}
        <p class="actions">
          {model.runnable && <ModelActions model={model} />}
          <a class="button" href={withQuery("/results", { model: model.name })}>
            Its results
          </a>
          {catalogue.status?.manages && (
            <DeleteButton
              path={`/api/models/${id}`}
              question={`Delete this version of ${model.name}, with all its runs and visits?`}
              onDeleted={() => {
                catalogue.refresh();
                navigate("/");
              }}
            />
          )}
        </p>
      </header>
      <section class="card">
        <ModelSummary model={model} />
        {mayTakePhotos && !image && !model.demo && model.runnable && (
          <p class="quiet">
            To try a classifier on photos here, <a href="/upload">add it again</a> with an image range and labels.
          </p>
        )}
      </section>
      {model.runnable && <Encodings key={`encodings-${id}`} model={model} />}
      <Visitors key={`visitors-${id}`} model={model} />
      {model.runnable && (task || image || labels || text.length > 0) && (
        <TryIt key={id} model={model} survey={survey} />
      )}
      {model.runnable && <Usage model={model} />}
    </div>
  );
}
