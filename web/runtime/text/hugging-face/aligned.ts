// A string that remembers where each of its code units came from, through every change that a tokenizer makes.

export type Range = readonly [start: number, end: number];

export interface Aligned {
  text: string;
  /** For each code unit, its character's place in the original. */
  origins: Range[];
}

export function aligned(text: string): Aligned {
  const origins: Range[] = [];
  for (const character of text) {
    const range: Range = [origins.length, origins.length + character.length];
    while (origins.length < range[1]) origins.push(range);
  }
  return { text, origins };
}

export const sliced = ({ text, origins }: Aligned, start: number, end?: number): Aligned => ({
  text: text.slice(start, end),
  origins: origins.slice(start, end),
});

export const rangeOf = ({ origins }: Aligned): Range => [origins[0]?.[0] ?? 0, origins.at(-1)?.[1] ?? 0];

/** The prefix counts as part of the first character. */
export function prefixed(prefix: string, { text, origins }: Aligned): Aligned {
  if (!text) return { text, origins };
  return { text: prefix + text, origins: [...new Array(prefix.length).fill(origins[0]), ...origins] };
}

/**
 * Each new character comes from the one in its place in the match, or from the match's last. With `fromLast`, they all
 * come from the last.
 */
export function replaced(
  given: Aligned,
  pattern: RegExp,
  change: (match: string) => string,
  fromLast = false,
): Aligned {
  const origins: Range[] = [];
  let copied = 0;
  const copyUpTo = (end: number): void => {
    while (copied < end) origins.push(given.origins[copied++] as Range);
  };
  const text = given.text.replace(pattern, (match: string, ...rest: unknown[]) => {
    const start = rest.find((each) => typeof each === "number") as number;
    const result = change(match);
    copyUpTo(start);
    const last = Math.max(start + match.length - 1, 0);
    let source = fromLast ? last : start;
    for (const character of result) {
      const range = given.origins[Math.min(source, last)] ?? [0, 0];
      for (let unit = 0; unit < character.length; unit++) origins.push(range);
      source += (given.text.codePointAt(source) ?? 0) > 0xffff ? 2 : 1;
    }
    copied += match.length;
    return result;
  });
  copyUpTo(given.text.length);
  return { text, origins };
}

/** What becomes of a delimiter. */
export type Behaviour = "Removed" | "Isolated" | "MergedWithPrevious" | "MergedWithNext" | "Contiguous";

/** With `isInverted`, the delimiters are what the pattern does not match. */
export function split(given: Aligned, pattern: RegExp, behaviour: Behaviour, isInverted = false): Aligned[] {
  const parts: { start: number; end: number; isDelimiter: boolean }[] = [];
  const add = (end: number, isMatch: boolean): void => {
    const start = parts.at(-1)?.end ?? 0;
    if (end > start) parts.push({ start, end, isDelimiter: isMatch !== isInverted });
  };
  for (const match of given.text.matchAll(pattern)) {
    add(match.index, false);
    add(match.index + match[0].length, true);
  }
  add(given.text.length, false);

  const joinsTheOneBefore = (before: boolean, own: boolean): boolean =>
    (behaviour === "MergedWithPrevious" && own && !before) ||
    (behaviour === "MergedWithNext" && before && !own) ||
    (behaviour === "Contiguous" && before === own);
  const pieces: [start: number, end: number][] = [];
  for (const [place, { start, end, isDelimiter }] of parts.entries()) {
    const before = parts[place - 1];
    const last = pieces.at(-1);
    if (before && last && joinsTheOneBefore(before.isDelimiter, isDelimiter)) last[1] = end;
    else if (behaviour !== "Removed" || !isDelimiter) pieces.push([start, end]);
  }
  return pieces.map(([start, end]) => sliced(given, start, end));
}
