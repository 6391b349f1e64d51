import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { upload } from "../../api/client";
import { formatBytes, formatPercent, TASK_TITLES } from "../../format";
import { useActivity } from "../../hooks";
import { DropZone } from "../../ui/drop-zone";
import { Notice } from "../../ui/notice";
import { StartButton } from "../../ui/start-button";
import { FIELD_TITLES, inFormWords } from "./fields";
import { takeUpload } from "./handoff";

const QUANTISING = {
  "": "None: float32",
  "quantize=float16": "float16: half the size",
  "quantize=uint16": "uint16: half the size",
  "quantize=uint8": "uint8: a quarter of the size",
  "max_error=0.02": "As far as an error of 2% allows",
};

const IMAGE_RANGES = {
  "": "None",
  "0,1": "0 to 1",
  "-1,1": "−1 to 1",
  "0,255": "0 to 255",
  torch: "ImageNet's mean and deviation (torch)",
  caffe: "BGR, less ImageNet's mean (caffe)",
};

const TASKS = { "": "As the model's files or labels show", ...TASK_TITLES, none: "None: tensors alone" };

const ACTIVATIONS = {
  "": "As the model shows",
  softmax: "Softmax: one class",
  sigmoid: "Sigmoid: any number of classes",
  none: "None: the values as they are",
};

type Sending = { name: "sending"; share: number } | { name: "sent" };

interface Props {
  maxBytes: number;
  onSent(): void;
}

export function UploadForm(props: Props): VNode {
  const [{ file, round }, setChoice] = useState(() => ({ file: takeUpload(), round: 0 }));
  // The options and the last error are about one model, so another file gets a new form.
  const choose = (chosen: File): void =>
    setChoice({ file: chosen, round: round + Number(file !== null && file.name !== chosen.name) });
  return <FileForm key={round} {...props} file={file} onFile={choose} />;
}

function FileForm({ file, onFile, maxBytes, onSent }: Props & { file: File | null; onFile(file: File): void }): VNode {
  const sender = useActivity<Sending, FormData>(async (fields, signal, show) => {
    if (!file) return;
    show({ name: "sending", share: 0 });
    await upload(`/api/conversions?${queryOf(file, fields)}`, bodyOf(file, fields), signal, (share) =>
      show({ name: "sending", share }),
    );
    show({ name: "sent" });
    onSent();
  });
  const { state } = sender;
  const isSending = state.name === "sending";
  const isTooLarge = file !== null && file.size > maxBytes;
  const text = (name: string, title: string, placeholder: string): VNode => (
    <label>
      {title}
      <input type="text" name={name} placeholder={placeholder} maxLength={name === "name" ? 120 : 200} />
    </label>
  );
  const choice = (name: string, title: string, choices: Record<string, string>): VNode => (
    <label>
      {title}
      <select name={name}>
        {Object.entries(choices).map(([value, words]) => (
          <option key={value} value={value}>
            {words}
          </option>
        ))}
      </select>
    </label>
  );
  return (
    <form
      class="card stack"
      onSubmit={(event) => {
        event.preventDefault();
        if (isSending) sender.stop();
        else sender.start(new FormData(event.currentTarget));
      }}
    >
      <DropZone
        title={file?.name ?? "Drop or choose a model"}
        hint={
          file
            ? formatBytes(file.size)
            : "A .keras, .h5, .onnx, .pt2 or .pb file, or a zip of a SavedModel, a Hugging Face folder, ONNX with its data, a TF.js model or a bundle."
        }
        disabled={isSending}
        onFile={(chosen) => chosen && onFile(chosen)}
      />
      <fieldset class="fields wide" disabled={isSending} aria-label="Options">
        {text("name", FIELD_TITLES.name, "The file's own")}
        {text("signature", `${FIELD_TITLES.signature}, for a SavedModel`, "serving_default")}
        {text("shape", `${FIELD_TITLES.shape} of each input, with ; between`, "image=1,224,224,3")}
        {choice("quantising", FIELD_TITLES.quantize, QUANTISING)}
        {choice("task", FIELD_TITLES.task, TASKS)}
        {text("task_output", `${FIELD_TITLES["task-output"]} that holds the answer`, "The only one that fits")}
        {choice("activation", `${FIELD_TITLES.activation} for its scores`, ACTIVATIONS)}
        {choice("image_range", `${FIELD_TITLES["image-range"]}, to try it on photos`, IMAGE_RANGES)}
        <label>
          {FIELD_TITLES.labels}, one a line or as JSON
          <input type="file" name="labels" />
        </label>
      </fieldset>
      <label class="inline quiet">
        <input type="checkbox" name="intermediates" value="true" disabled={isSending} />
        Keep every node's values, so that a profile can find where a wrong run goes wrong
      </label>
      {isTooLarge && (
        <Notice tone="bad">
          That is over this server's limit of {(maxBytes / 2 ** 20).toLocaleString("en")} MiB. Quantise it with{" "}
          <code>tensorlap convert</code>, and zip that.
        </Notice>
      )}
      {state.name === "failed" && <Notice tone="bad">{inFormWords(state.message)}</Notice>}
      <div class="actions">
        <StartButton title="Convert" isRunning={isSending} isReady={file !== null && !isTooLarge} />
        <span class="quiet" role="status">
          {isSending && `Uploading: ${formatPercent(state.share)}`}
        </span>
      </div>
    </form>
  );
}

function bodyOf(file: File, fields: FormData): Blob | FormData {
  const labels = fields.get("labels") as File;
  if (!labels.name) return file;
  const form = new FormData();
  form.set("model", file);
  form.set("labels", labels);
  return form;
}

function queryOf(file: File, fields: FormData): URLSearchParams {
  const value = (name: string): string => String(fields.get(name) ?? "").trim();
  const query = new URLSearchParams(value("quantising"));
  query.set(
    "filename",
    Array.from(file.name.replace(/\p{Cc}/gu, " "))
      .slice(-200)
      .join(""),
  );
  for (const name of ["name", "signature", "task", "task_output", "activation", "image_range", "intermediates"])
    if (value(name)) query.set(name, value(name));
  for (const shape of value("shape").split(";")) if (shape.trim()) query.append("shape", shape.trim());
  return query;
}
