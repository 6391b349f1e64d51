// A colour for each label, which it keeps from one answer to the next. Dark text can be read on all of them.
const PALETTE = [
  "#6cb4fb",
  "#ffa94d",
  "#63e6a5",
  "#f783ac",
  "#b79cff",
  "#ffd43b",
  "#3bc9db",
  "#a9e34b",
  "#ff8787",
  "#ced4da",
];

const given = new Map<string, string>();

export function colourOf(label: string): string {
  if (!given.has(label)) given.set(label, PALETTE[given.size % PALETTE.length] as string);
  return given.get(label) as string;
}

/** Red, green and blue. */
export const levelsOf = (colour: string): number[] =>
  [1, 3, 5].map((at) => Number.parseInt(colour.slice(at, at + 2), 16));
