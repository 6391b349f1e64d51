// One row of a table, with a field or a menu under each column's title. A field of the type "number" drops a comma unasked.
import type { VNode } from "preact";
import type { ColumnRules } from "../../loader/task";

interface Props {
  name: string;
  titles: string[];
  cells: string[];
  /** For each title, what its column may hold, if the model says. */
  rules?: (ColumnRules | undefined)[];
  onChange(cells: string[]): void;
}

export function Row({ name, titles, cells, rules = [], onChange }: Props): VNode {
  return (
    <fieldset class="row" aria-label={name}>
      {titles.map((title, place) => {
        const own = rules[place];
        const onInput = ({ currentTarget }: { currentTarget: { value: string } }): void =>
          onChange(cells.with(place, currentTarget.value));
        const id = `cell-${name}-${place}`;
        return (
          <div key={title} class="field">
            <label class="field-name" for={id}>
              {title}
            </label>
            {own?.categories.length ? (
              <select id={id} value={cells[place]} onInput={onInput}>
                {own.categories.map((category) => (
                  <option key={category} value={category}>
                    {category}
                  </option>
                ))}
                {own.may_be_missing && <option value="">Not known</option>}
              </select>
            ) : (
              <input
                id={id}
                type="text"
                autocomplete="off"
                placeholder={own?.may_be_missing ? "Not known" : ""}
                defaultValue={cells[place]}
                onInput={onInput}
              />
            )}
          </div>
        );
      })}
    </fieldset>
  );
}
