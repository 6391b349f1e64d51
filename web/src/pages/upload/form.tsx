import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { upload } from "../../api/client";
import type { Conversion } from "../../api/types";
import { formatBytes, formatPercent, plural, TASK_TITLES } from "../../format";
import { useActivity } from "../../hooks";
import { DropZone } from "../../ui/drop-zone";
import type { Picked } from "../../ui/dropping";
import { FileInput } from "../../ui/file-input";
import { Notice } from "../../ui/notice";
import { StartButton } from "../../ui/start-button";
import { FIELD_TITLES, inFormWords } from "./fields";
import { takeUpload } from "./handoff";
import { bytesOf, nameOf, parcelOf } from "./parcel";

const KINDS =
  "A .keras, .h5, .onnx, .pt2 or .pb file, with any files that go with it. Or a SavedModel, a Hugging Face model, a TF.js model or a bundle, as a folder or a zip.";

const QUANTISING = {
  "": "None: float32",
  "quantize=int8": "int8: a quarter of the size, and faster",
  "quantize=int4": "int4: a sixth of the size",
  "quantize=float16": "float16: half the size",
  "quantize=uint16": "uint16, for TF.js: half the size",
  "quantize=uint8": "uint8, for TF.js: a quarter of the size",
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

type Sending = { name: "sending"; share: number } | { name: "sent"; id: string };

interface Props {
  maxBytes: number;
  conversions: readonly Conversion[];
  onSent(): void;
}

export function UploadForm({ maxBytes, conversions, onSent }: Props): VNode {
  const [picked, setPicked] = useState(takeUpload);
  const form = useRef<HTMLFormElement>(null);
  const sender = useActivity<Sending, { picked: Picked[]; fields: FormData }>(async (request, signal, show) => {
    show({ name: "sending", share: 0 });
    const file = await parcelOf(request.picked);
    const path = `/api/conversions?${queryOf(file, request.fields)}`;
    const onProgress = (share: number): void => show({ name: "sending", share });
    show({ name: "sent", id: (await upload<Conversion>(path, bodyOf(file, request.fields), signal, onProgress)).id });
    onSent();
  });
  const { state } = sender;
  const isAboutThese = sender.request?.picked === picked;
  const isSending = state.name === "sending";
  const isTooLarge = bytesOf(picked) > maxBytes;
  const choose = (chosen: Picked[]): void => {
    if (!chosen.length) return;
    // The options are one model's. They stay until that has converted, and another is chosen.
    const isDone = state.name === "sent" && conversions.some(({ id, state: now }) => id === state.id && now === "done");
    if (isAboutThese && isDone && nameOf(chosen) !== nameOf(picked)) form.current?.reset();
    setPicked(chosen);
  };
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
      ref={form}
      class="card stack"
      onSubmit={(event) => {
        event.preventDefault();
        if (isSending) sender.stop();
        else sender.start({ picked, fields: new FormData(event.currentTarget) });
      }}
    >
      <DropZone
        title={picked.length ? nameOf(picked).replace(picked[1] ? /\.zip$/ : "", "") : "Drop or choose a model"}
        hint={
          picked.length
            ? `${picked[1] ? `${plural(picked.length, "file")}, ` : ""}${formatBytes(bytesOf(picked))}`
            : KINDS
        }
        disabled={isSending}
        onPicked={choose}
      />
      <p class="actions">
        <label class="button folder">
          Choose a folder
          <FileInput webkitdirectory disabled={isSending} onPicked={choose} />
        </label>
      </p>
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
          <code>tensorlap convert</code>, and upload the bundle.
        </Notice>
      )}
      {state.name === "failed" && isAboutThese && <Notice tone="bad">{inFormWords(state.message)}</Notice>}
      <div class="actions">
        <StartButton title="Convert" isRunning={isSending} isReady={picked.length > 0 && !isTooLarge} />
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
