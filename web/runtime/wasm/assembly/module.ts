// Puts routines together as a module, which adds them to a table of its importer's and works on its importer's memory.
import { times } from "../../arrays.js";
import { type Code, type Double, f32x4, type Int, i32x4, int, unsigned, type Whole } from "./instructions.js";
import { ARGUMENTS, Routine } from "./routine.js";

export const UNARY_MATH = ["cos", "sin"] as const;
/** Imported from JavaScript: the functions of `Math`, and its operator `%` as `remainder`. */
export const MATH = [...UNARY_MATH, "atan2", "pow", "remainder"] as const;

export const MOST_PAGES = 2 ** 16;

const I32 = 0x7f;
const F64 = 0x7c;
const FUNCTION = 0x60;
const FUNCTION_REFERENCE = 0x70;
const END = 0x0b;
const SECTIONS = { type: 1, import: 2, function: 3, element: 9, code: 10 };
const TYPES = { routine: 0, unary: 1, binary: 2 };

export const callMath = (name: (typeof MATH)[number], operands: Double[]): Double => [
  operands,
  [0x10, MATH.indexOf(name)],
];

/** Calls the routine at this place in the table. */
export const callRoutine = (place: Int, operands: Whole[]): Code => [operands.map(int), place, 0x11, TYPES.routine, 0];

const list = (items: Code): Code => [unsigned(items.length), items];
const name = (text: string): Code => list([...new TextEncoder().encode(text)]);

export function flatten(code: Code, bytes: number[] = []): number[] {
  for (let index = 0; index < code.length; index++) {
    const part = code[index] as number | Code;
    if (typeof part === "number") bytes.push(part);
    else flatten(part, bytes);
  }
  return bytes;
}

const sized = (code: Code): Code => list(flatten(code));

/** The routines take the table's places from `first` on. */
export function assembleModule(
  routines: readonly Routine[],
  first: number,
  isShared: boolean,
): Uint8Array<ArrayBuffer> {
  const signature = (count: number, type: number, results: number[]): Code => [
    [FUNCTION, list(times(count, () => type))],
    list(results),
  ];
  const contents: Record<keyof typeof SECTIONS, Code> = {
    type: [signature(ARGUMENTS, I32, []), signature(1, F64, [F64]), signature(2, F64, [F64])],
    import: [
      ...MATH.map((each, index) => [
        [name(each in Math ? "Math" : "model"), name(each)],
        [0, index < UNARY_MATH.length ? TYPES.unary : TYPES.binary],
      ]),
      [name("model"), name("table"), 1, FUNCTION_REFERENCE, 0, 0],
      [name("model"), name("memory"), 2, isShared ? [3, 0, unsigned(MOST_PAGES)] : [0, 0]],
    ],
    function: routines.map(() => TYPES.routine),
    element: [[0, int(first), END, list(routines.map((_, index) => unsigned(MATH.length + index)))]],
    code: routines.map((routine) => sized(routine.finish())),
  };
  const sections = Object.entries(SECTIONS).map(([key, id]) => [id, sized(list(contents[key as "type"]))]);
  return Uint8Array.from(flatten([0, 0x61, 0x73, 0x6d, 1, 0, 0, 0, sections]));
}

/** Whether this browser takes SIMD's multiply-add: the relaxed one, or else the plain pair. */
export function hasSimd(isRelaxed: boolean): boolean {
  const routine = new Routine(isRelaxed);
  const ones = f32x4.fromIntegers(i32x4.splat(1));
  routine.vector(routine.multiplyAdd(ones, ones, ones));
  return Boolean(globalThis.WebAssembly?.validate(assembleModule([routine], 0, false)));
}
