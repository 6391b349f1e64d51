// For a model that takes text or numbers: a field for each input.
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Description, Port } from "../loader/description";
import { showShape, sizeOf } from "../runtime/arrays";
import { AnswerView } from "./answer";
import { type Answer, ask, type Model } from "./model";
import { Row } from "./row";

const [TYPING_MS, LONGEST_TEXT, MOST_PREFILLED, FREE_SIZE, WIDEST_ROW] = [120, 1e6, 20_000, 8, 40];

interface Field {
  name: string;
  kind: "text" | "numbers" | "picture" | "row";
  port?: Port;
  titles?: string[];
}

/** A row has a text for each cell. */
type Entry = string | string[] | File | undefined;

function fieldsOf({ inputs, text, state, image, columns }: Description): Field[] {
  const ports = inputs.filter(({ name }) => !state.includes(name) && !text.some((each) => each.ports.includes(name)));
  const fieldOf = (port: Port): Field => {
    const { name, dtype, shape } = port;
    if (name === image?.input || dtype === "string") return { name, kind: dtype === "string" ? "text" : "picture" };
    const titles = Object.hasOwn(columns, name) ? columns[name] : undefined;
    const isRow = titles && titles.length <= WIDEST_ROW && shape?.length === 2 && (shape[0] ?? 1) === 1;
    return { name, kind: isRow ? "row" : "numbers", port, titles };
  };
  return [
    ...[...new Set(text.map(({ input }) => input))].map((name): Field => ({ name, kind: "text" })),
    ...ports.map(fieldOf),
  ];
}

function zeros({ kind, port, titles }: Field): Entry {
  if (kind === "row") return titles?.map(() => "0");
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

function inputOf({ kind }: Field, entry: Entry): unknown {
  if (Array.isArray(entry)) return entry.map(Number);
  return kind === "numbers" ? numbersIn(`${entry}`) : entry;
}

export function Fields({ model, description }: { model?: Model; description: Description }): VNode {
  const [fields, isStream] = [fieldsOf(description), description.state.length > 0];
  const [values, setValues] = useState<Record<string, Entry>>(() =>
    Object.fromEntries(fields.map((field) => [field.name, zeros(field)])),
  );
  const [answer, setAnswer] = useState<Answer | null>(null);
  const isFilled = fields.flatMap(({ name }) => values[name]).every((each) => each instanceof File || each?.trim());
  const inputs = (): unknown =>
    Object.fromEntries(fields.map((field) => [field.name, inputOf(field, values[field.name])]));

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
        {fields.map(({ name, kind, port, titles }) =>
          kind === "row" ? (
            <Row
              key={name}
              name={name}
              titles={titles as string[]}
              cells={values[name] as string[]}
              onChange={(cells) => setValues({ ...values, [name]: cells })}
            />
          ) : (
            <div key={name} class="field">
              <label class="field-name" for={`input-${name}`}>
                {fields.length === 1 && kind === "text" ? "Your text" : name}{" "}
                {kind === "numbers" && <small>numbers, in the shape {showShape(port?.shape ?? [])}</small>}
              </label>
              {titles && <small class="titles">Each row has {titles.join(", ")}.</small>}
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
          ),
        )}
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
