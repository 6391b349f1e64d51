import type { ComponentChildren, VNode } from "preact";

export interface Column<Row> {
  title: string;
  numeric?: boolean;
  /** On a narrow screen it gets a line of its own. */
  wide?: boolean;
  cell(row: Row): ComponentChildren;
}

interface Props<Row> {
  label: string;
  rows: readonly Row[];
  /** The first heads its row. A column with nothing to show is left out. */
  columns: readonly Column<Row>[];
  keyOf(row: Row): string;
  class?: string;
}

/** On a narrow screen each row becomes a card, with the column's title beside each value. */
export function DataTable<Row>({ label, rows, columns, keyOf, class: variant = "" }: Props<Row>): VNode {
  const [head, ...rest] = columns.filter((column) => rows.some((row) => column.cell(row)));
  return (
    <table class={`data ${variant}`} aria-label={label}>
      <thead>
        <tr>
          {[head, ...rest].map((column) => (
            <th key={column?.title} scope="col" class={column?.numeric ? "numeric" : ""}>
              {column?.title}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr key={keyOf(row)}>
            <th scope="row">{head?.cell(row)}</th>
            {rest.map(({ title, numeric, wide, cell }) => (
              <td key={title} data-title={title} class={numeric ? "numeric" : wide ? "wide" : ""}>
                {cell(row) || null}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
