// The numbers that a model gave, as text that does not change them.

const MOST_FLOAT32_DIGITS = 9;

function spelt(value: number): string {
  if (value && Number.isFinite(value) && (Math.abs(value) < 1e-4 || Math.abs(value) >= 1e15))
    return value.toExponential();
  return value.toLocaleString("en", { maximumFractionDigits: 20, useGrouping: Math.abs(value) >= 10_000 });
}

/** A whole number as it is, and any other with the fewest digits that tell it from every other float32. */
export function showValue(value: number): string {
  if (Number.isInteger(value) && Math.abs(value) <= 2 ** 31) return spelt(value);
  for (let digits = 1; digits <= MOST_FLOAT32_DIGITS; digits++) {
    const rounded = Number(value.toPrecision(digits));
    if (Math.fround(rounded) === Math.fround(value)) return spelt(rounded);
  }
  return spelt(value);
}

/** For a score beside a bar: three digits, or all that come before the point. */
export const showScore = (value: number): string =>
  spelt(Math.abs(value) >= 100 ? Math.round(value) : Number(value.toPrecision(3)));
