// For a model that takes numbers, or several inputs: a field for each.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Description, Port } from "../../loader/description";
import type { Model } from "../../loader/index";
import { showShape, sizeOf } from "../../runtime/arrays";
import { askModel, LONGEST_TEXT, type Reply, taskOf, useReply, type ViewProps } from "./asking";
import { readNumber, readNumbers } from "./numbers";
import { type Plain, PlainView, plainAnswer } from "./outputs";
import { AS_YOU_TYPE, ReplyView } from "./reply";
import { Row } from "./row";
import { TableRow } from "./table-row";

const [MOST_PREFILLED, FREE_SIZE, WIDEST_ROW] = [20_000, 8, 40];

interface Field {
  name: string;
  kind: "text" | "number" | "numbers" | "picture" | "row";
  port?: Port;
  titles?: string[];
}

/** A row has a text for each cell. */
type Entry = string | string[] | File | undefined;

function fieldsOf({ inputs, text, state, image, columns }: Description): Field[] {
  const ports = inputs.filter(
    ({ name }) => ![...state, image?.mask].includes(name) && !text.some((each) => each.ports.includes(name)),
  );
  const fieldOf = (port: Port): Field => {
    const { name, dtype, shape } = port;
    if (name === image?.input || dtype === "string") return { name, kind: dtype === "string" ? "text" : "picture" };
    const titles = Object.hasOwn(columns, name) ? columns[name] : undefined;
    const isRow = titles && titles.length <= WIDEST_ROW && shape?.length === 2 && (shape[0] ?? 1) === 1;
    const isLone = shape?.every((size, axis) => (size ?? (axis ? 0 : 1)) === 1);
    return { name, kind: isRow ? "row" : isLone ? "number" : "numbers", port, titles };
  };
  return [
    ...[...new Set(text.map(({ input }) => input))].map((name): Field => ({ name, kind: "text" })),
    ...ports.map(fieldOf),
  ];
}

function zeros({ kind, port, titles }: Field): Entry {
  if (kind === "row") return titles?.map(() => "0");
  if (kind === "number") return "0";
  const count = sizeOf(port?.shape?.map((size, axis) => size ?? (axis ? FREE_SIZE : 1)) ?? []);
  return kind === "numbers" && count <= MOST_PREFILLED ? new Array(count).fill(0).join(" ") : "";
}

function inputOf({ kind, name, titles }: Field, entry: Entry): unknown {
  if (Array.isArray(entry)) return entry.map((cell, place) => readNumber(cell, titles?.[place] ?? name));
  if (kind === "number") return readNumber(`${entry}`, name);
  return kind === "numbers" ? readNumbers(`${entry}`, name) : entry;
}

/** A table's row goes to `answer` by its titles. Too wide a one is typed as numbers, which go to `predict`. */
function answerTo(model: Model, description: Description, inputs: Record<string, unknown>): Promise<unknown> {
  if (taskOf(description)?.name !== "tabular") return plainAnswer(model, description, inputs);
  const fields = fieldsOf(description);
  if (fields.some(({ kind, titles }) => titles && kind !== "row")) return model.predict(inputs);
  const cells = fields.flatMap(({ name, titles }) => {
    const values = [inputs[name]].flat();
    return titles?.map((title, place) => [title, values[place]]) ?? [[name, values.length === 1 ? values[0] : values]];
  });
  return model.answer(Object.fromEntries(cells));
}

export function Fields({ model, description }: ViewProps): VNode {
  const task = taskOf(description);
  const cells = (task?.name === "tabular" && task.cells) || {};
  if (Object.keys(cells).length) return <TableRow model={model} cells={cells} />;
  return <InputFields model={model} description={description} />;
}

function InputFields({ model, description }: ViewProps): VNode {
  const [fields, isStream] = [fieldsOf(description), description.state.length > 0];
  const [values, setValues] = useState<Record<string, Entry>>(() =>
    Object.fromEntries(fields.map((field) => [field.name, zeros(field)])),
  );
  const isFilled = fields.flatMap(({ name }) => values[name]).every((each) => each instanceof File || each?.trim());
  const work = (own: Model): Promise<Plain> => {
    const inputs = Object.fromEntries(fields.map((field) => [field.name, inputOf(field, values[field.name])]));
    return answerTo(own, description, inputs) as Promise<Plain>;
  };
  const typed = useReply(model, isFilled && !isStream ? work : null, [values]);
  const [step, setStep] = useState<Reply<Plain> | null>(null);

  return (
    <div class="live">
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
              ) : kind === "number" ? (
                <input
                  id={`input-${name}`}
                  type="text"
                  autocomplete="off"
                  value={values[name] as string}
                  onInput={({ currentTarget }) => setValues({ ...values, [name]: currentTarget.value })}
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
              onClick={() => model && askModel<Plain>(model, work).then(setStep)}
            >
              Take a step
            </button>
            <button
              type="button"
              disabled={!model}
              onClick={() => {
                model?.reset();
                setStep(null);
              }}
            >
              Start again
            </button>
          </p>
        )}
      </div>
      <div class="result" aria-live="polite">
        <ReplyView reply={step ?? typed} waiting={isStream ? "Each step carries on from the one before." : AS_YOU_TYPE}>
          {(value) => <PlainView value={value} />}
        </ReplyView>
      </div>
    </div>
  );
}
