// Numbers as people type them.

const PLAIN = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const FRACTION = /^([+-]?)(?:(\d+) +)?(\d+) *\/ *(0*[1-9]\d*)$/;
/** As in 1,234.5, 1.234,5 and 1 234,5: one mark between the thousands, and perhaps another before the decimals. */
const GROUPED = /^([+-]?[1-9]\d{0,2}([,.' ])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?$/;
/** Its comma may be either. */
const DOUBTFUL = /^[+-]?[1-9]\d{0,2},\d{3}$/;

/** Throws an error that names the field, if the text is no number or may be either of two. */
export function readNumber(typed: string, field: string): number {
  const text = typed.trim().replace(/^[−–]/, "-").replace(/\s+/g, " ").replaceAll("’", "'");
  if (DOUBTFUL.test(text)) {
    const [whole, decimal] = ["", "."].map((mark) => Number(text.replace(",", mark)));
    throw Error(`${field} has “${text}”, which may mean ${whole} or ${decimal}. Type the one that you mean.`);
  }
  const value = valueIn(text);
  if (Number.isFinite(value)) return value;
  throw Error(`${field} has “${text.slice(0, 40)}”, which is not a number. Type one like 1234.5.`);
}

function valueIn(text: string): number {
  const withPoint = text.replace(",", ".");
  if (PLAIN.test(withPoint)) return Number(withPoint);
  const [, digits, mark = "", decimals = ""] = GROUPED.exec(text) ?? [];
  if (digits) return Number(`${digits.replaceAll(mark, "")}.${decimals}`);
  const [, sign, whole = 0, above, below] = FRACTION.exec(text) ?? [];
  return (sign === "-" ? -1 : 1) * (Number(whole) + Number(above) / Number(below));
}

/** JSON, or lines that each have one kind of separator, so that 1,5 2,5 is two numbers. */
export function readNumbers(text: string, field: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    const lines = text.split(/[\n[\]]/).map((line) => line.trim().replace(/^,|[,;]$/g, ""));
    return lines.filter(Boolean).flatMap((line) => cellsOf(line, field).map((cell) => readNumber(cell, field)));
  }
}

function cellsOf(line: string, field: string): string[] {
  const mark = [";", "\t"].find((each) => line.includes(each));
  if (mark) return line.split(mark);
  const isByCommas = /,\s|^\S*,\S*$/.test(line);
  const mayBeFewer = isByCommas
    ? Number.isFinite(valueIn(line)) || (/,\s/.test(line) && /,\d/.test(line))
    : /\d +\d+\//.test(line);
  if (!mayBeFewer) return line.split(isByCommas ? "," : /\s+/);
  throw Error(
    `${field} has “${line.slice(0, 40)}”, which can be read in two ways. Put semicolons between its numbers.`,
  );
}
