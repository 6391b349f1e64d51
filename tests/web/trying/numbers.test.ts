// The numbers that a visitor types into a shipped page, and those that it shows.
import fc from "fast-check";
import { expect, test } from "vitest";
import { showScore, showValue } from "../../../web/src/trying/figures";
import { readNumber, readNumbers } from "../../../web/src/trying/numbers";

const SEEDED = { seed: 1, numRuns: 500 };

test.each([
  ["1,5", 1.5],
  ["0,125", 0.125],
  ["1234,567", 1234.567],
  ["1.500", 1.5],
  ["1,234.5", 1234.5],
  ["1.234,5", 1234.5],
  ["1,234,567", 1234567],
  ["1 500", 1500],
  ["1’234.5", 1234.5],
  [" −2e-3 ", -0.002],
  [".5", 0.5],
  ["1 1/2", 1.5],
  ["-1 1/2", -1.5],
  ["3/4", 0.75],
])("%s is read as %d", (text, value) => expect(readNumber(text, "age")).toBe(value));

test.each(["abc", "", "1,2,3", "1 2", "1/0", "0x10", "1e999", "12%", "1,234,5", "1.2.3"])("%j is refused", (text) => {
  expect(() => readNumber(text, "age")).toThrow(/^age has “.*”, which is not a number/);
});

test("a comma before three digits is doubted", () => {
  expect(() => readNumber("-1,500", "age")).toThrow("age has “-1,500”, which may mean -1500 or -1.5.");
});

test("a number is read back from the way that it is written in many countries", () => {
  const locales = fc.constantFrom("en", "de", "fr", "de-CH", "sv", "pt-BR");
  const property = fc.property(fc.integer({ min: -1e9, max: 1e9 }), locales, (cents, locale) => {
    expect(readNumber((cents / 100).toLocaleString(locale, { minimumFractionDigits: 2 }), "x")).toBe(cents / 100);
  });
  fc.assert(property, SEEDED);
});

test.each([
  ["1,5 2,5", [1.5, 2.5]],
  ["1, 2, 3\n4,5,6,", [1, 2, 3, 4, 5, 6]],
  ["1,5;2 1/2", [1.5, 2.5]],
  ["[[1, 2]]", [[1, 2]]],
])("the list %j", (text, values) => expect(readNumbers(text, "x")).toEqual(values));

test.each(["1,500", "1.234,5", "1 1/2", "1,5, 2,5", "100,200,300"])("the list %j is doubted", (text) => {
  expect(() => readNumbers(text, "x")).toThrow("can be read in two ways. Put semicolons between its numbers.");
});

test("a value is shown with the digits that it has", () => {
  const values = [Math.fround(250104.7), 1987, Math.fround(1.987e-7), 2147483647, Math.fround(0.1), NaN];
  expect(values.map(showValue)).toEqual(["250,104.7", "1987", "1.987e-7", "2,147,483,647", "0.1", "NaN"]);
  expect([250104.7, 0.12345, 1.987e-7].map(showScore)).toEqual(["250,105", "0.123", "1.99e-7"]);
  const property = fc.property(fc.float({ noNaN: true, noDefaultInfinity: true }), (value) => {
    expect(Math.fround(Number(showValue(value).replaceAll(",", "")))).toBe(value);
  });
  fc.assert(property, SEEDED);
});
