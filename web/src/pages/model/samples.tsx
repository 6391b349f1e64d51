// A classifier's best classes for each of the bundle's samples, here and in Python.
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Model as Shipped } from "../../../loader/index";
import { classScores } from "../../../loader/tasks/scores";
import type { Description, ImagePreprocessing, Model } from "../../api/types";
import { downloadExamples, type Example } from "../../measure/realm/bundle";
import type { HostTensor } from "../../runtimes/runtime";
import { Notice } from "../../ui/notice";
import { type ClassifierInput, TopFive } from "./top-five";

const SHOWN_AT_FIRST = 6;

interface Props {
  model: Model;
  description: Description;
  shipped?: Shipped;
}

export function Samples({ model, description: { task, state }, shipped }: Props): VNode | null {
  const { image, labels, reference, outputs } = model.manifest;
  const [examples, setExamples] = useState<Example[]>([]);
  const [shown, setShown] = useState(SHOWN_AT_FIRST);
  const [problem, setProblem] = useState<string | null>(null);
  const head = task && "activation" in task && task.activation ? { ...task, activation: task.activation } : null;
  const shape = outputs.find(({ name }) => name === head?.output)?.shape ?? [];
  const isClassifier = head && labels && !state.length && shape.slice(1, -1).every((size) => size === 1);
  useEffect(() => {
    if (!isClassifier) return;
    downloadExamples(model).then(setExamples, (error: Error) => setProblem(`${error.message}. Reload the page.`));
  }, [model.id]);
  if (!isClassifier) return null;

  /** The first item's. */
  const scoresIn = (data: unknown, sizes: readonly number[]): Float32Array =>
    classScores((data as Float32Array).subarray(0, sizes.length > 1 ? sizes.at(-1) : 1), head.activation, labels);
  const subjectOf = ({ inputs, original }: Example, index: number): ClassifierInput => {
    const pixels = inputs.find(({ name }) => name === image?.input);
    const python = original.find(({ name }) => name === head.output);
    const { name, texts = {} } = reference.samples[index] ?? {};
    return {
      title: Object.values(texts).join(" ").slice(0, 120) || (name ?? `Generated sample ${index + 1}`),
      picture: image && pixels ? () => asPicture(pixels, image) : null,
      python: python ? scoresIn(python.values, python.shape) : null,
      async here(own) {
        const given = Object.fromEntries(inputs.map((x) => [x.name, { data: x.values, shape: x.shape }]));
        const found = (await own.predict(given))[head.output];
        return scoresIn(found?.data, found?.shape ?? []);
      },
    };
  };
  return (
    <>
      <h2>The samples{examples[0]?.original.length ? ", here and in Python" : ""}</h2>
      {problem && <Notice tone="bad">{problem}</Notice>}
      <ul class="subjects">
        {examples.slice(0, shown).map((example, index) => (
          <TopFive key={index} subject={subjectOf(example, index)} {...{ shipped, labels }} />
        ))}
      </ul>
      {examples.length > shown && (
        <p>
          <button type="button" onClick={() => setShown(examples.length)}>
            Show all {examples.length}
          </button>
        </p>
      )}
    </>
  );
}

/** The first item of a prepared input, with its scaling undone. */
function asPicture({ values, shape }: HostTensor, image: ImagePreprocessing): ImageData {
  const [height = 1, width = 1] = shape.slice(image.channels_first ? 2 : 1);
  const [picture, area, channels] = [new ImageData(width, height), width * height, image.scale.length];
  picture.data.fill(255);
  for (let pixel = 0; pixel < area; pixel++) {
    for (const colour of [0, 1, 2]) {
      const channel = { rgb: colour, bgr: 2 - colour, grey: 0 }[image.channels];
      const value = Number(values[image.channels_first ? channel * area + pixel : pixel * channels + channel]);
      picture.data[4 * pixel + colour] = (value - (image.offset[channel] ?? 0)) / (image.scale[channel] ?? 1);
    }
  }
  return picture;
}
