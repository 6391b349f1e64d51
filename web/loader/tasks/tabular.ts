// Classes or values for one row of a table, which is an object by the columns' titles.
import { kindOf } from "../../runtime/inputs";
import type { Port } from "../description";
import { filling } from "../feeding";
import { refuse } from "../values";
import { classesIn, fed, itemIn } from "./items";
import type { Setting, Steps } from "./steps";

const MOST_LISTED = 10;

export function steps(setting: Setting<"tabular">): Steps {
  const { ports, columns, task } = setting;
  const titlesOf = ({ name }: Port): string[] => (Object.hasOwn(columns, name) && columns[name]) || [name];
  const titles = ports.flatMap(titlesOf);

  function cellIn(row: Record<string, unknown>, title: string, { dtype }: Port): unknown {
    const cell = Object.hasOwn(row, title) ? row[title] : undefined;
    const rules = task.cells && Object.hasOwn(task.cells, title) ? task.cells[title] : undefined;
    // A key that is left out may be a slip of the pen, so it never counts as a missing value.
    if (cell === undefined) {
      const advice = rules?.may_be_missing ? " For a missing value, give null." : "";
      refuse(`The row has no ${title}. Its columns must be ${titles.join(", ")}.${advice}`);
    }
    const isMissing = cell === null || Number.isNaN(cell);
    if (isMissing && rules?.may_be_missing) return dtype === "string" ? "" : Number.NaN;
    if (isMissing && (rules || cell === null))
      refuse(`The row has no ${title}, and the model takes no missing value there.`);
    // The model would take it for a missing value, and Python for a category.
    if (cell === "" && rules) refuse(`The column ${title} was given an empty text. For a missing value, give null.`);
    const shown = typeof cell === "string" ? JSON.stringify(cell.slice(0, 40)) : String(cell).slice(0, 40);
    const isNumber = ["number", "bigint", "boolean"].includes(typeof cell) && Number.isFinite(Number(cell));
    if (dtype === "string" ? typeof cell !== "string" : !isNumber) {
      refuse(`The column ${title} takes ${dtype === "string" ? "text" : "a number"}, and was given ${shown}.`);
    }
    const known: unknown[] = rules?.categories ?? [];
    if (rules && !rules.takes_others && !known.includes(isNumber ? Number(cell) : cell)) {
      const listed = `${known.slice(0, MOST_LISTED).join(", ")}${known.length > MOST_LISTED ? " and others" : ""}`;
      refuse(`The column ${title} takes ${listed}, and was given ${shown}.`);
    }
    return cell;
  }

  return {
    options: task.activation ? ["topK"] : [],

    async prepare(row) {
      if (kindOf(row) !== "Object") refuse(`Give a row as an object, with the keys ${titles.join(", ")}.`);
      const inputs = ports.map((port) => {
        const rows = filling(
          [titlesOf(port).map((title) => cellIn(row as Record<string, unknown>, title, port))],
          port,
        );
        return [port.name, { data: rows.flat(), shape: port.shape?.map((size) => size ?? 1) }];
      });
      return fed(setting, Object.fromEntries(inputs));
    },

    finish: ([outputs], _, { topK }) =>
      task.activation
        ? classesIn(outputs, { ...task, activation: task.activation }, setting, topK)
        : [...itemIn(outputs, task.output, setting)],
  };
}
