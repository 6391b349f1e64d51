import type { VNode } from "preact";
import { withQuery } from "../../api/client";
import type { Model, Snippet } from "../../api/types";
import { CodeBlock } from "../../components/code-block";
import { FactList, type Facts } from "../../components/fact-list";
import { Notice } from "../../components/notice";
import { Remarks } from "../../components/run-parts";
import { formatBytes, formatDate, formatPercent, formatShare, formatVersion } from "../../format";
import { useFetch, useTitle } from "../../hooks";
import type { Survey } from "../../measure/device";
import { TryIt } from "./try-it";

export function ModelPage({
  id,
  models,
  survey,
}: {
  id: string;
  models: Model[] | null;
  survey: Survey | null;
}): VNode | null {
  const model = models?.find((each) => each.id === id);
  useTitle(model?.name ?? "Model");
  const snippet = useFetch<Snippet>(model?.runnable ? withQuery("/api/page/snippet", { bundle: id }) : null);
  if (!model) return models && <Notice tone="bad">This server has no such model. Check the link.</Notice>;
  const { description, image, labels } = model.manifest;
  return (
    <div class="stack">
      <header>
        <p class="eyebrow">
          Version {formatVersion(id)} · {formatDate(model.added_at)}
        </p>
        <h1>{model.name}</h1>
        {description && <p class="quiet">{description}</p>}
        <p class="actions">
          {model.runnable && (
            <a class="button primary" href={`/?model=${id}`}>
              Benchmark it
            </a>
          )}
          {model.runnable && (
            <a class="button" href={`/tune?model=${id}`}>
              Tune it
            </a>
          )}
          <a class="button" href={withQuery("/results", { model: model.name })}>
            Its results
          </a>
        </p>
      </header>
      <section class="card">
        <FactList class="facts" facts={facts(model)} />
        <Remarks model={model} runs={[]} />
        {!image && !model.demo && (
          <p class="quiet">
            To try a classifier on photos here, convert it with <code>--image-range</code> and <code>--labels</code>.
          </p>
        )}
      </section>
      {model.runnable && (image || labels) && <TryIt key={id} model={model} survey={survey} />}
      {snippet.error && <Notice tone="bad">{snippet.error}</Notice>}
      {snippet.data && (
        <section class="card">
          <CodeBlock title="Load it in your app" code={snippet.data.code} />
        </section>
      )}
    </div>
  );
}

function facts({ manifest, making, download_bytes, gzip_bytes }: Model): Facts {
  const { inputs, outputs, image, quantisation: price } = manifest;
  const listed = (ports: typeof inputs): string =>
    ports
      .map(({ name, dtype, shape }) => `${name} ${dtype}[${shape?.map((size) => size ?? "?").join(", ") ?? "…"}]`)
      .join("; ");
  const saving = price && [
    `${formatBytes(price.original_bytes - manifest.weight_bytes)} saved`,
    ...(price.error === null ? [] : [`an error of ${formatShare(price.error)}`]),
    ...(price.top1_agreement === null ? [] : [`${formatPercent(price.top1_agreement)} top-1 agreement`]),
  ];
  const channels = image?.channels === "grey" ? "grey" : image?.channels.toUpperCase();
  return [
    ["Takes", listed(inputs)],
    ["Gives", listed(outputs)],
    ["Photos", image && `${image.resize} to ${image.width}×${image.height}, ${channels}, range ${image.range}`],
    ["Download", `${formatBytes(download_bytes)}, or ${formatBytes(gzip_bytes)} compressed`],
    ["Converted by", making],
    ["Quantised", saving?.join(", ")],
    ["Checked against", manifest.reference.against === "cpu" && "the cpu backend, for want of Python's answers"],
  ];
}
