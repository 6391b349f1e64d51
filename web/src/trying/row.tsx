// One row of a table, with a field under each column's title. A field of the type "number" drops a comma unasked.
import type { VNode } from "preact";

interface Props {
  name: string;
  titles: string[];
  cells: string[];
  onChange(cells: string[]): void;
}

export function Row({ name, titles, cells, onChange }: Props): VNode {
  return (
    <fieldset class="row" aria-label={name}>
      {titles.map((title, place) => (
        <label key={title} class="field">
          <span class="field-name">{title}</span>
          <input
            type="text"
            autocomplete="off"
            defaultValue={cells[place]}
            onInput={({ currentTarget }) => onChange(cells.with(place, currentTarget.value))}
          />
        </label>
      ))}
    </fieldset>
  );
}
