import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { Model as Shipped } from "../../../loader/index";
import { bestFirst, labelOf } from "../../../loader/tasks/scores";
import { formatMs } from "../../format";
import { foundIn, useReply } from "../../trying/asking";
import { formatChance } from "../../trying/reply";
import { Notice } from "../../ui/notice";

const TOP = 5;

export interface ClassifierInput {
  title: string;
  picture: (() => ImageData) | null;
  /** Each class's score. */
  python: Float32Array | null;
  here(shipped: Shipped): Promise<Float32Array>;
}

interface Props {
  subject: ClassifierInput;
  shipped?: Shipped;
  labels: string[];
}

export function TopFive({ subject, shipped, labels }: Props): VNode {
  const reply = useReply(shipped, subject.here, []);
  const [here, { python }] = [foundIn(reply), subject];
  const ranked = here ?? python ?? new Float32Array();
  const asShares = ranked.every((score) => score >= 0 && score <= 1);
  const text = (score: number | undefined): string =>
    score === undefined ? "…" : asShares ? formatChance(score) : score.toPrecision(3).replace("-", "−");
  return (
    <li class="subject">
      <header>
        {subject.picture && <Picture pixels={subject.picture} title={subject.title} />}
        <div>
          <h3>{subject.title}</h3>
          <p class="quiet">{reply ? "ms" in reply && formatMs(reply.ms) : "Waiting…"}</p>
        </div>
      </header>
      {reply && "problem" in reply && <Notice tone="bad">{reply.problem}</Notice>}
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
            {bestFirst(ranked)
              .slice(0, TOP)
              .map((index) => (
                <tr key={index}>
                  <th scope="row">
                    {labelOf(index, labels)}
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

function Picture({ pixels, title }: { pixels(): ImageData; title: string }): VNode {
  const canvas = useRef<HTMLCanvasElement>(null);
  useEffect(() => {
    const [picture, element] = [pixels(), canvas.current as HTMLCanvasElement];
    Object.assign(element, { width: picture.width, height: picture.height });
    element.getContext("2d")?.putImageData(picture, 0, 0);
  }, []);
  return <canvas ref={canvas} role="img" aria-label={`${title}, as the model sees it`} />;
}
