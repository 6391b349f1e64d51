// The frame around every answer, and the bars that most of them have.
import type { ComponentChildren, VNode } from "preact";
import type { Scored } from "../../loader/types";
import { formatMs } from "../format";
import { Notice } from "../ui/notice";
import type { Reply } from "./asking";
import { showScore } from "./figures";

export const AS_YOU_TYPE = "The answer appears as you type.";
export const WAITING = "Waiting for the model…";
const TRUNCATED =
  "The text is longer than this model can take, so it read only a part. Shorten it to have all of it read.";
/** A model with more classes than `MOST_BARS` shows only its best. */
const [MOST_BARS, TOP] = [12, 5];

interface Props<Value> {
  reply: Reply<Value> | null;
  waiting: string;
  children(value: Value): ComponentChildren;
}

export function ReplyView<Value>({ reply, waiting, children }: Props<Value>): VNode {
  if (!reply) return <p class="quiet waiting">{waiting}</p>;
  if ("problem" in reply) return <Notice tone="bad">{reply.problem}</Notice>;
  return (
    <div class="answer">
      {children(reply.value)}
      {reply.isTruncated && <Notice tone="warn">{TRUNCATED}</Notice>}
      <p class="quiet took">{reply.ms ? `Answered in ${formatMs(reply.ms)}` : "Answered at once"}</p>
    </div>
  );
}

export const formatChance = (share: number): string => `${(100 * share).toFixed(1)}%`;

/** Best first. Scores that are not shares are shown as numbers, on bars that span them. */
export function Bars({ scored, areShares = true }: { scored: Scored[]; areShares?: boolean }): VNode {
  const scores = scored.map(({ score }) => score);
  const [low, high] = [Math.min(0, ...scores), Math.max(1, ...scores)];
  return (
    <ol class="classes">
      {scored.map(({ label, score }, place) => (
        <li key={place}>
          <span class="label">{label}</span>
          <span>{areShares ? formatChance(score) : showScore(score).replace("-", "−")}</span>
          <progress value={(score - low) / (high - low) || 0} aria-hidden="true" />
        </li>
      ))}
    </ol>
  );
}

export function Classes({ scored }: { scored: Scored[] }): VNode {
  const areShares = scored.every(({ score }) => score >= 0 && score <= 1);
  return <Bars scored={scored.length > MOST_BARS ? scored.slice(0, TOP) : scored} areShares={areShares} />;
}
