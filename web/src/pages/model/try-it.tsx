import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { ImagePreprocessing, Model } from "../../api/types";
import type { Survey } from "../../measure/device";
import { downloadExamples } from "../../measure/realm/bundle";
import { useOpenModel } from "../../open-model";
import type { HostTensor } from "../../runtimes/runtime";
import { type Pair, pairTitle } from "../../runtimes/table";
import { PairChoice } from "../../ui/backend-choice";
import { DropZone } from "../../ui/drop-zone";
import { Notice } from "../../ui/notice";
import { readPhoto, toPixels, toTensor } from "./photo";
import { type ClassifierInput, TopFive } from "./top-five";

const SHOWN_AT_FIRST = 6;
const MAX_PHOTO_BYTES = 100e6;

export function TryIt({ model, survey }: { model: Model; survey: Survey | null }): VNode {
  const { image, labels } = model.manifest;
  const [pair, setPair] = useState<Pair>({ runtime: "tfjs", backend: "wasm" });
  const [samples, setSamples] = useState<ClassifierInput[]>([]);
  const [shown, setShown] = useState(SHOWN_AT_FIRST);
  const [photo, setPhoto] = useState<ClassifierInput | null>(null);
  const [problem, setProblem] = useState<string | null>(null);
  const opened = useOpenModel(model, pair);
  useEffect(() => {
    subjectsOf(model).then(setSamples, (error: Error) => setProblem(`${error.message}. Reload the page.`));
  }, [model.id]);

  const take = async (file: File | undefined): Promise<void> => {
    if (!file || !image || !samples[0]) return;
    try {
      if (file.size > MAX_PHOTO_BYTES) throw Error("too large");
      setPhoto(await photoSubject(file, image, samples[0].inputs));
      setProblem(null);
    } catch {
      setProblem(`This browser cannot read ${file.name} as a photo. Choose a JPEG or PNG of up to 100 MB.`);
    }
  };
  return (
    <section class="card stack">
      <h2>Try it</h2>
      <PairChoice pair={pair} survey={survey} onChange={setPair} />
      {opened.name === "failed" && (
        <Notice tone="bad">
          {pairTitle(pair)} cannot run it. {opened.reason}. Choose another runtime or backend.
        </Notice>
      )}
      {problem && <Notice tone="bad">{problem}</Notice>}
      {image && (
        <div class="subjects">
          <DropZone
            title="Drop or choose a photo"
            hint="It stays in this browser."
            accept="image/*"
            onFile={take}
            disabled={!samples.length}
          />
          <ul aria-live="polite">{photo && <TopFive subject={photo} {...{ opened, labels }} />}</ul>
        </div>
      )}
      <h2>The samples{samples[0]?.original.length ? ", here and in Python" : ""}</h2>
      <ul class="subjects">
        {samples.slice(0, shown).map((subject, index) => (
          <TopFive key={index} {...{ subject, opened, labels }} />
        ))}
      </ul>
      {samples.length > shown && (
        <p>
          <button type="button" onClick={() => setShown(samples.length)}>
            Show all {samples.length}
          </button>
        </p>
      )}
    </section>
  );
}

async function subjectsOf(model: Model): Promise<ClassifierInput[]> {
  const { image, reference } = model.manifest;
  return (await downloadExamples(model)).map(({ inputs, original }, index) => {
    const pixels = inputs.find(({ name }) => name === image?.input);
    const title = reference.samples[index]?.name ?? `Generated sample ${index + 1}`;
    return { title, inputs, original, picture: image && pixels ? toPixels(pixels, image) : null };
  });
}

/** Any other input keeps the first sample's value. */
async function photoSubject(file: File, recipe: ImagePreprocessing, like: HostTensor[]): Promise<ClassifierInput> {
  const picture = await readPhoto(file, recipe);
  const inputs = like.map((input) => (input.name === recipe.input ? toTensor(picture, recipe, input) : input));
  return { title: file.name, inputs, picture, original: [] };
}
