// For a model with no chat template. It goes on from a text, or its encoder reads one.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { ViewProps } from "../asking";
import { SideBySide, TextBox } from "../texts/text-box";
import { Speed, useWriter } from "./writer";

export function Completion({ model, description, isPaused }: ViewProps & { isPaused?: boolean }): VNode {
  const { writing, write, stop } = useWriter(model, isPaused);
  const goesOn = description.task?.name === "text-generation";
  const [text, setText] = useState(goesOn ? "The harbour town wakes early, and" : "");
  const answer = writing ? (
    <div class="answer" aria-busy={writing.isBusy}>
      <p class="written" dir="auto">
        {writing.text}
      </p>
      <Speed writing={writing} />
    </div>
  ) : (
    <p class="quiet waiting">What it writes appears here.</p>
  );
  return (
    <SideBySide answer={answer}>
      <TextBox
        title="Your text"
        hint={goesOn ? "for it to go on from" : undefined}
        rows={5}
        text={text}
        onText={setText}
      />
      <p class="actions">
        {writing?.isBusy ? (
          <button type="button" onClick={stop}>
            Stop
          </button>
        ) : (
          <button
            type="button"
            class="primary"
            disabled={!model || !text.trim() || isPaused}
            onClick={() => write(text, { truncate: true })}
          >
            Write
          </button>
        )}
      </p>
    </SideBySide>
  );
}
