import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { formatMs } from "../../format";
import { type OpenModel, useAnswer } from "../../open-model";
import type { HostTensor } from "../../runtimes/runtime";
import { areShares, classScores, topClasses } from "./scores";

export interface ClassifierInput {
  title: string;
  inputs: HostTensor[];
  picture: ImageData | null;
  /** Python's outputs; none for a dropped photo. */
  original: HostTensor[];
}

interface Props {
  subject: ClassifierInput;
  opened: OpenModel;
  labels: string[] | null;
}

export function TopFive({ subject, opened, labels }: Props): VNode {
  const answer = useAnswer(opened, subject.inputs);
  const here = answer && classScores(answer.outputs, labels);
  const python = classScores(subject.original, labels);
  const ranked = here ?? python ?? [];
  const asShares = areShares(ranked);
  const text = (score: number | undefined): string =>
    score === undefined ? "…" : asShares ? `${(100 * score).toFixed(1)}%` : score.toPrecision(3).replace("-", "−");
  return (
    <li class="subject">
      <header>
        {subject.picture && <Picture picture={subject.picture} title={subject.title} />}
        <div>
          <h3>{subject.title}</h3>
          <p class="quiet">{answer ? formatMs(answer.ms) : "Waiting…"}</p>
        </div>
      </header>
      {answer && !here && <p class="quiet">No output of this model is a row of scores.</p>}
      {ranked.length > 0 && (
        <table aria-label={`Top classes for ${subject.title}`}>
          <thead>
            <tr>
              <th scope="col">Class</th>
              <th scope="col">Here</th>
              {python && <th scope="col">Python</th>}
            </tr>
          </thead>
          <tbody>
            {topClasses(ranked).map((index) => (
              <tr key={index}>
                <th scope="row">
                  {labels?.[index] ?? `Class ${index}`}
                  {asShares && <progress value={ranked[index]} aria-hidden="true" />}
                </th>
                <td>{text(here?.[index])}</td>
                {python && <td>{text(python[index])}</td>}
              </tr>
            ))}
          </tbody>
        </table>
      )}
    </li>
  );
}

function Picture({ picture, title }: { picture: ImageData; title: string }): VNode {
  const canvas = useRef<HTMLCanvasElement>(null);
  useEffect(() => canvas.current?.getContext("2d")?.putImageData(picture, 0, 0), [picture]);
  const { width, height } = picture;
  return <canvas ref={canvas} width={width} height={height} role="img" aria-label={`${title}, as the model sees it`} />;
}
