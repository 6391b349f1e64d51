// For a model that takes text or numbers: a field for each input.
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Description, Port } from "../loader/description";
import { showShape, sizeOf } from "../runtime/arrays";
import { AnswerView } from "./answer";
import { type Answer, ask, type Model } from "./model";

const [TYPING_MS, LONGEST_TEXT, MOST_PREFILLED, FREE_SIZE] = [120, 1e6, 20_000, 8];

interface Field {
  name: string;
  kind: "text" | "numbers" | "picture";
  port?: Port;
}

function fieldsOf({ inputs, text, state, image }: Description): Field[] {
  const ports = inputs.filter(({ name }) => !state.includes(name) && !text.some((each) => each.ports.includes(name)));
  const kindOf = ({ name, dtype }: Port): Field["kind"] =>
    name === image?.input ? "picture" : dtype === "string" ? "text" : "numbers";
  return [
    ...[...new Set(text.map(({ input }) => input))].map((name): Field => ({ name, kind: "text" })),
    ...ports.map((port) => ({ name: port.name, kind: kindOf(port), port })),
  ];
}

function zeros({ kind, port }: Field): string {
  const count = sizeOf(port?.shape?.map((size, axis) => size ?? (axis ? FREE_SIZE : 1)) ?? []);
  return kind === "numbers" && count <= MOST_PREFILLED ? new Array(count).fill(0).join(" ") : "";
}

/** JSON, or lines that each have one kind of separator, so that 1,5 2,5 is not four numbers. The model names a stray. */
function numbersIn(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    const lines = text.split(/[\n[\]]/).map((line) => line.trim().replace(/[,;]$/, ""));
    return lines
      .filter(Boolean)
      .flatMap((line) => line.split([";", "\t", ","].find((mark) => line.includes(mark)) ?? /\s+/))
      .map((cell) => (cell.trim() && !Number.isNaN(Number(cell)) ? Number(cell) : cell.trim()));
  }
}

export function Fields({ model, description }: { model?: Model; description: Description }): VNode {
  const [fields, isStream] = [fieldsOf(description), description.state.length > 0];
  const [values, setValues] = useState<Record<string, string | File | undefined>>(() =>
    Object.fromEntries(fields.map((field) => [field.name, zeros(field)])),
  );
  const [answer, setAnswer] = useState<Answer | null>(null);
  const isFilled = fields.every(({ name }) => values[name] instanceof File || values[name]?.trim());
  const inputs = (): unknown =>
    Object.fromEntries(
      fields.map(({ name, kind }) => [name, kind === "numbers" ? numbersIn(`${values[name]}`) : values[name]]),
    );

  useEffect(() => {
    if (isStream || !model) return;
    let isCurrent = true;
    const timer = setTimeout(async () => {
      const found = isFilled ? await ask(model, inputs()) : null;
      if (isCurrent) setAnswer(found);
    }, TYPING_MS);
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [model, values]);

  const waiting = isStream ? "Each step carries on from the one before." : "The answer appears as you type.";
  return (
    <section class="card live" aria-label="Try it">
      <div class="stack">
        {fields.map(({ name, kind, port }) => (
          <div key={name} class="field">
            <label class="field-name" for={`input-${name}`}>
              {fields.length === 1 && kind === "text" ? "Your text" : name}{" "}
              {kind === "numbers" && <small>numbers, in the shape {showShape(port?.shape ?? [])}</small>}
            </label>
            {kind === "picture" ? (
              <input
                id={`input-${name}`}
                type="file"
                accept="image/*"
                onChange={({ currentTarget }) => setValues({ ...values, [name]: currentTarget.files?.[0] })}
              />
            ) : (
              <textarea
                id={`input-${name}`}
                class={kind === "numbers" ? "code" : ""}
                rows={fields.length > 2 ? 1 : 5}
                maxLength={LONGEST_TEXT}
                placeholder={kind === "text" ? "Type or paste something…" : ""}
                value={values[name] as string}
                onInput={({ currentTarget }) => setValues({ ...values, [name]: currentTarget.value })}
              />
            )}
          </div>
        ))}
        {isStream && (
          <p class="actions">
            <button
              type="button"
              class="primary"
              disabled={!model || !isFilled}
              onClick={() => model && ask(model, inputs()).then(setAnswer)}
            >
              Take a step
            </button>
            <button
              type="button"
              disabled={!model}
              onClick={() => {
                model?.reset();
                setAnswer(null);
              }}
            >
              Start again
            </button>
          </p>
        )}
      </div>
      <div aria-live="polite">
        <AnswerView answer={answer} waiting={waiting} />
      </div>
    </section>
  );
}
