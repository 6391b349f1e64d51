import type { VNode } from "preact";
import type { Demo, Model } from "../../api/types";
import type { Catalogue } from "../../catalogue";
import { formatBytes, formatDate, formatInputs, formatVersion } from "../../format";
import { DemoProgress } from "../../ui/demo-progress";
import { DropZone } from "../../ui/drop-zone";
import { offerUpload } from "../upload/handoff";

interface Props {
  catalogue: Catalogue;
  chosen: readonly Model[];
  disabled: boolean;
  onChoose(id: string): void;
}

export function ModelPicker({ catalogue, chosen, disabled, onChoose }: Props): VNode {
  const runnable = catalogue.models?.filter((model) => model.runnable) ?? [];
  const demos = catalogue.status?.demos ?? [];
  const versionsOf = (name: string): Model[] => runnable.filter((model) => model.name === name);
  const card = (newest: Model, demo?: Demo): VNode => (
    <ModelCard key={newest.name} versions={versionsOf(newest.name)} {...{ chosen, onChoose, demo }} />
  );
  const builtIn = new Set(runnable.flatMap((model) => (model.demo ? model.name : [])));
  const own = runnable.filter((model) => !builtIn.has(model.name) && versionsOf(model.name)[0] === model);
  return (
    <fieldset disabled={disabled}>
      <legend>Model</legend>
      <div class="models">
        {own.map((model) => card(model))}
        {demos.map((demo) => {
          const built = runnable.find((model) => model.demo === demo.name);
          return built ? (
            card(built, demo)
          ) : (
            <div key={demo.name} class="model unbuilt">
              <Title name={demo.name} untrained={!demo.trained} />
              <span class="quiet">{demo.description}</span>
              <DemoProgress demo={demo} catalogue={catalogue} onBuild={() => onChoose(demo.name)} />
            </div>
          );
        })}
        {catalogue.status?.manages && (
          <DropZone
            title="Add your own"
            hint="Drop a model's files or its folder here."
            disabled={disabled}
            onPicked={offerUpload}
          />
        )}
      </div>
      {catalogue.status && (
        <p class="quiet">
          <a href="/upload">{catalogue.status.manages ? "Uploads and their reports" : "Add a model"}</a>
        </p>
      )}
    </fieldset>
  );
}

function ModelCard(props: Pick<Props, "chosen" | "onChoose"> & { versions: Model[]; demo?: Demo }): VNode | null {
  const { versions, chosen, onChoose, demo } = props;
  const selected = versions.find((version) => chosen.some(({ id }) => id === version.id));
  const model = selected ?? versions[0];
  if (!model) return null;
  return (
    <div class={selected ? "model selected" : "model"}>
      <label>
        <input type="radio" name="model" checked={Boolean(selected)} onChange={() => onChoose(model.id)} />
        <Title name={model.name} untrained={Boolean(model.demo && demo && !demo.trained)} />
        <span class="quiet">{model.manifest.description}</span>
        <span class="quiet measures">
          {formatBytes(model.download_bytes)} · input {formatInputs(model)}
        </span>
      </label>
      {model.manifest.reference.proves_nothing && <span class="badge disturbed">answers cannot be checked</span>}
      <a class="details" href={`/models/${model.id}`} aria-label={`Try and deploy ${model.name}`}>
        Try and deploy
      </a>
      {versions.length > 1 && (
        <select
          aria-label={`Version of ${model.name}`}
          value={model.id}
          onChange={(event) => onChoose(event.currentTarget.value)}
        >
          {versions.map(({ id, added_at, making }) => (
            <option key={id} value={id}>
              {formatVersion(id)} · {making} · {formatDate(added_at)}
            </option>
          ))}
        </select>
      )}
    </div>
  );
}

function Title({ name, untrained }: { name: string; untrained: boolean }): VNode {
  return (
    <strong>
      {name} {untrained && <span class="badge">untrained</span>}
    </strong>
  );
}
