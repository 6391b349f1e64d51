// Writes one WebAssembly function, statement by statement. Kernels call it `f`.
//
// Its methods do not compute: they add code that will. This writes a loop that doubles the floats from `start` to `end`:
//
//   f.count(start, end, 16, (address) => {
//     const x = f.vector(v128.load(address));
//     f.emit(v128.store(address, f32x4.add(x, x)));
//   });
//
// An expression is evaluated wherever it is used, so `f.vector` and `f.int` put one that is used twice in a variable.
import { at } from "../../arrays.js";
import { type Code, f32x4, type Int, i32, int, unsigned, type Vector, v128, type Whole } from "./instructions.js";

const I32 = 0x7f;
const V128 = 0x7b;
const LOOP = 0x03;
const IF = 0x04;
const ELSE = 0x05;
const END = 0x0b;
const BRANCH = 0x0c;
const BRANCH_IF = 0x0d;
const NO_RESULT = 0x40;

/** Every routine takes so many integers, and gives nothing. */
export const ARGUMENTS = 6;

/** An argument, or after those a variable, in the order that they were declared. */
export const local = (index: number): Code => [0x20, unsigned(index)];

export class Routine {
  readonly isRelaxed: boolean;
  readonly #types: number[] = [];
  readonly #prologue: Code[] = [];
  readonly #body: Code[] = [];
  readonly #hoisted = new Map<string, Code>();

  constructor(isRelaxed: boolean) {
    this.isRelaxed = isRelaxed;
  }

  emit(statement: Code): void {
    this.#body.push(statement);
  }

  /** A new variable. */
  int(value: Whole): Int {
    return this.#declare(I32, int(value), this.#body);
  }

  vector(value: Vector): Vector {
    return this.#declare(V128, value, this.#body);
  }

  set<Value extends Code>(variable: Value, value: Value): void {
    this.emit(assignment(variable, value));
  }

  advance(variable: Int, amount: Whole): void {
    this.set(variable, i32.add(variable, amount));
  }

  /** A variable that is set before any statement. */
  parameter(value: Int): Int {
    return this.#declare(I32, value, this.#prologue);
  }

  /** Computed once, before any statement: V8 would build it anew on each turn of a loop. */
  constant(value: Vector): Vector {
    return this.#hoist(String(value), () => value);
  }

  floats(value: number): Vector {
    return this.#hoist(`float ${Object.is(value, -0) ? "-0" : value}`, () =>
      v128.const(new Float32Array(4).fill(value)),
    );
  }

  integers(value: number): Vector {
    return this.#hoist(`integer ${value}`, () => v128.const(new Int32Array(4).fill(value)));
  }

  /** a × b + c, in one instruction where the browser has it. */
  multiplyAdd(a: Vector, b: Vector, c: Vector): Vector {
    return this.isRelaxed ? f32x4.relaxedMultiplyAdd(a, b, c) : f32x4.add(c, f32x4.mul(a, b));
  }

  when(condition: Int, then: () => void, otherwise?: () => void): void {
    this.emit([condition, IF, NO_RESULT]);
    then();
    if (otherwise) {
      this.emit([ELSE]);
      otherwise();
    }
    this.emit([END]);
  }

  /** Runs `body` once, and again for as long as the condition that it gives holds. */
  repeat(body: () => Int): void {
    this.emit([LOOP, NO_RESULT]);
    this.emit([body(), BRANCH_IF, 0, END]);
  }

  while(condition: Int, body: () => void): void {
    this.emit([LOOP, NO_RESULT, condition, IF, NO_RESULT]);
    body();
    this.emit([BRANCH, 1, END, END]);
  }

  /** Counts up from `first`, which must be below `end`. */
  count(first: Whole, end: Whole, step: Whole, body: (index: Int) => void): void {
    const index = this.int(first);
    this.repeat(() => {
      body(index);
      this.advance(index, step);
      return i32.lt(index, end);
    });
  }

  get statements(): Code {
    return [this.#prologue, this.#body];
  }

  /** The function's entry in a module's code section. */
  finish(): Code {
    const locals = [unsigned(this.#types.length), this.#types.map((type) => [1, type])];
    return [locals, this.statements, END];
  }

  #hoist(key: string, make: () => Vector): Vector {
    if (!this.#hoisted.has(key)) this.#hoisted.set(key, this.#declare(V128, make(), this.#prologue));
    return this.#hoisted.get(key) as Vector;
  }

  #declare(type: number, value: Code, section: Code[]): Code {
    const variable = local(ARGUMENTS + this.#types.push(type) - 1);
    section.push(assignment(variable, value));
    return variable;
  }
}

const assignment = (variable: Code, value: Code): Code => [value, 0x21, at(variable, 1)];
