// The converter's report on a model, and what can be done with it.
import type { VNode } from "preact";
import { BACKEND_TITLES, BACKENDS, type Model } from "../../api/types";
import { formatBytes, formatMs, formatPercent, formatScore, formatShare, plural, SCORE_TITLES } from "../../format";
import { Remarks } from "../../reports/run-parts";
import { FactList, type Facts } from "../../ui/fact-list";

const TONES = { ok: "good", doubtful: "warn", fails: "bad" };

export function ModelSummary({ model }: { model: Model }): VNode {
  const verdicts = BACKENDS.flatMap((backend) => {
    const expected = model.manifest.backends[backend];
    return expected ? { title: BACKEND_TITLES[backend], ...expected } : [];
  });
  const expectation = verdicts.map(({ title, verdict }) => (
    <span key={title} class="expected">
      {title} <span class={`badge ${TONES[verdict]}`}>{verdict}</span>
    </span>
  ));
  return (
    <>
      <FactList
        class="facts"
        facts={[...facts(model), ["The converter expects", verdicts.length > 0 && expectation]]}
      />
      <Remarks model={model} runs={[]} />
      <ul class="remarks">
        {verdicts.flatMap(({ title, reasons }) =>
          reasons.map((reason) => (
            <li key={title + reason} class="caution">
              <strong>{title}:</strong> {reason}
            </li>
          )),
        )}
      </ul>
    </>
  );
}

export function ModelActions({ model: { id } }: { model: Model }): VNode {
  return (
    <>
      <a class="button primary" href={`/?model=${id}`}>
        Benchmark it
      </a>
      <a class="button" href={`/tune?model=${id}`}>
        Tune it
      </a>
      <a class="button" href={`/api/models/${id}/package`} download title="An npm package, with a demo page to share">
        Download it to ship
      </a>
      <a class="button" href={`/api/models/${id}/bundle`} download>
        Download the bundle
      </a>
    </>
  );
}

function facts({ manifest, making, download_bytes, gzip_bytes, native_ms }: Model): Facts {
  const { inputs, outputs, image, text, score, quantisation: price } = manifest;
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
    ["Text", text.map(({ input, ports }) => `${input} is tokenised into ${ports.join(", ")}`).join("; ")],
    [
      SCORE_TITLES[score?.metric ?? "accuracy"],
      score &&
        `${score.converted === null ? "" : `${formatScore(score.metric, score.converted)} converted, and `}` +
          `${formatScore(score.metric, score.original)} for the original, on ${plural(score.samples, "sample")}`,
    ],
    ["Size", `${formatBytes(download_bytes)}, or ${formatBytes(gzip_bytes)} compressed`],
    ["Converted by", making],
    [`${manifest.native?.framework} takes`, native_ms && `${formatMs(native_ms)} (${manifest.native?.device_name})`],
    ["Split into", manifest.parts.length > 0 && `${manifest.parts.length} parts`],
    ["Quantised", saving?.join(", ")],
    ["Checked against", manifest.reference.against === "cpu" && "the cpu backend, for want of Python's answers"],
  ];
}
