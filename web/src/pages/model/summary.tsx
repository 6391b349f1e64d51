// The converter's report on a model, and what can be done with it.
import type { VNode } from "preact";
import { BACKEND_TITLES, BACKENDS, type Model } from "../../api/types";
import { formatBytes, formatMs, formatScore, formatShare, formatTask, plural, SCORE_TITLES } from "../../format";
import { Remarks } from "../../reports/run-parts";
import { formatPair, shippedPair } from "../../runtimes/table";
import { FactList, type Facts } from "../../ui/fact-list";
import { Prose } from "../../ui/prose";

const TONES = { ok: "good", doubtful: "warn", fails: "bad" };

export function ModelSummary({ model }: { model: Model }): VNode {
  const everyVerdict = BACKENDS.flatMap((backend) => {
    const [own, onTfjs] = [shippedPair(backend), { runtime: "tfjs", backend } as const].map(
      (pair) => model.manifest.backends[formatPair(pair)],
    );
    const title = BACKEND_TITLES[backend];
    const shipped = own ?? onTfjs;
    // TF.js is named only where it fares otherwise than a package does.
    const other =
      onTfjs && JSON.stringify(onTfjs) !== JSON.stringify(shipped) ? [{ title: `TF.js ${title}`, ...onTfjs }] : [];
    return shipped ? [{ title, ...shipped }, ...other] : [];
  });
  // One reason holds for all of TF.js's backends.
  const refusal = model.manifest.is_for_own_runtime_alone && model.manifest.backends.cpu;
  const verdicts = refusal
    ? [...everyVerdict.filter(({ verdict }) => verdict !== "fails"), { title: "TF.js", ...refusal }]
    : everyVerdict;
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
              <strong>{title}:</strong> <Prose text={reason} />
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

function facts({ manifest, making, download_bytes, gzip_bytes, native_ms, photos }: Model): Facts {
  const { task, inputs, outputs, text, score, quantisation: price } = manifest;
  const listed = (ports: typeof inputs): string =>
    ports
      .map(({ name, dtype, shape }) => `${name} ${dtype}[${shape?.map((size) => size ?? "?").join(", ") ?? "…"}]`)
      .join("; ");
  const saving = price && [
    `${formatBytes(price.original_bytes - manifest.weight_bytes)} saved`,
    ...(price.error === null ? [] : [`an error of ${formatShare(price.error)}`]),
    ...(price.kept ? [price.kept] : []),
  ];
  return [
    ["Task", task && formatTask(task.name)],
    ["Takes", listed(inputs)],
    ["Gives", listed(outputs)],
    ["Photos", photos],
    [
      "Text",
      text
        .filter(({ ports }) => ports.length)
        .map(({ input, ports }) => `${input} is tokenised into ${ports.join(", ")}`)
        .join("; "),
    ],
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
    ["Quantised", saving && [`${saving.join(", ")}.`, ...(price?.notes ?? [])].join(" ")],
    ["Checked against", manifest.reference.against === "cpu" && "the cpu backend, for want of Python's answers"],
  ];
}
