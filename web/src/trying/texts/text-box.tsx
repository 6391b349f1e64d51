// The pieces that the views of text share.
import type { ComponentChildren, VNode } from "preact";
import { useId } from "preact/hooks";
import { LONGEST_TEXT } from "../asking";

interface Props {
  title: string;
  hint?: string;
  rows: number;
  text: string;
  onText(text: string): void;
}

export function TextBox({ title, hint, rows, text, onText }: Props): VNode {
  const id = useId();
  return (
    <div class="field">
      <label class="field-name" for={id}>
        {title} {hint && <small>{hint}</small>}
      </label>
      <textarea
        id={id}
        rows={rows}
        maxLength={LONGEST_TEXT}
        placeholder="Type or paste something…"
        value={text}
        onInput={({ currentTarget }) => onText(currentTarget.value)}
      />
    </div>
  );
}

/** What is typed, beside the answer to it. */
export function SideBySide({ children, answer }: { children: ComponentChildren; answer: VNode }): VNode {
  return (
    <div class="live">
      <div class="stack">{children}</div>
      <div class="result" aria-live="polite">
        {answer}
      </div>
    </div>
  );
}

export interface Stretch {
  start: number;
  end: number;
  colour: string;
  tag?: string;
  title?: string;
}

/** `stretches` are in order. */
export function Marked({ text, stretches }: { text: string; stretches: Stretch[] }): VNode {
  // Two tokens may share a character, and it is shown once.
  const startOf = (place: number): number => stretches[place - 1]?.end ?? 0;
  return (
    <p class="marked">
      {stretches.map(({ start, end, colour, tag, title }, place) => (
        <span key={place}>
          {text.slice(startOf(place), start)}
          <mark style={{ "--mark": colour }} title={title}>
            {text.slice(Math.max(start, startOf(place)), end)}
            {tag && <small>{tag}</small>}
          </mark>
        </span>
      ))}
      {text.slice(startOf(stretches.length))}
    </p>
  );
}
