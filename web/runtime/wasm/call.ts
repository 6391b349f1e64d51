// One call of a kernel's routine. Sizes and addresses are its parameters and no part of the code, so that many calls
// share a routine, and the browser's optimiser has few to get to.
//
// A kernel's file has two halves. The first runs for every plan, and describes the kernel as a form. There
// `call.int(384)` stores 384 among the call's parameters, and gives the variable that the routine will find it in. The
// second half writes the routine from the form, and runs only for a form that has not been seen before.
import type { DType } from "../arrays.js";
import type { Kernel } from "../plan/fusion.js";
import type { Extent } from "../plan/layout.js";
import type { Storage, Tensor } from "../plan/tensor.js";
import { type Int, i32, int, type Whole } from "./assembly/instructions.js";
import { ARGUMENTS, local, Routine } from "./assembly/routine.js";
import { HEADER } from "./driver.js";

/** A stretch of memory, whose `start` is settled before any call runs. */
export interface Region {
  bytes: number;
  start: number;
}

/** A number in a table: as it is, an address within a region, or the place of a call's routine. */
export type Word = number | [Region, offset: number] | Call;

/** Extents whose strides are in bytes, innermost first. The last needs no size. */
export type Walk = { stride: Int; size?: Int }[];

/** A routine's arguments: the call's address, the block of rows and columns that is its task, and the thread's number. */
export const TASK = {
  firstRow: local(1),
  endRow: local(2),
  firstColumn: local(3),
  endColumn: local(4),
  thread: local(5),
};

/** In multiply-adds, about 25 µs. Shorter tasks cost more to share out, and longer ones leave threads idle. */
export const TASK_WORK = 400_000;

export interface Blocks {
  rows: number;
  rowStep: number;
  columns: number;
  columnStep: number;
  /** Of the whole call, in multiply-adds or what takes as long. */
  work: number;
}

/** Tasks of whole rows, or of parts of a long one if `canSplitRows`. `cost` is the work for each element. */
export function blocksOf(rows: number, columns: number, cost: number, canSplitRows = true): Blocks {
  const elements = 64 * Math.ceil(TASK_WORK / cost / 64);
  const rowStep = Math.ceil(elements / columns);
  const columnStep = canSplitRows ? elements : columns;
  return { rows, rowStep, columns, columnStep, work: rows * columns * cost };
}

/** For a call whose rows depend on each other, or share spare memory. */
export const oneTask = (rows: number, columns: number): Blocks => ({
  rows,
  rowStep: rows,
  columns,
  columnStep: columns,
  work: 0,
});

/** A form of a weight that suits a kernel. It works on the elements' bits. */
export interface Packing {
  /** Tells it from the weight's other forms. */
  readonly key: string;
  /** In elements. */
  readonly size: number;
  pack(source: Int32Array, packed: Int32Array): void;
  /** Packs whole rows of a plain matrix, from the element `offset` on. False if the piece is not that. */
  packPiece?(piece: Int32Array, offset: number, packed: Int32Array): boolean;
  /** Whether `pack` does nothing but move elements, and moves every one of so many. */
  keepsAll?(count: number): boolean;
}

/** Where a plan's tensors are. */
export interface Places {
  /** The most that may run a call. */
  readonly threads: number;
  of(tensor: Pick<Tensor, "storage">): Region;
  packed(weight: Storage, packing: Packing): Region;
  holding(words: Int32Array): Region;
  /** It is filled in once every address is settled. */
  table(words: Word[]): Region;
  /** By which a kernel names itself if it meets a stray index. */
  numberFor(kernel: Kernel): number;
  /** Free for a kernel's own use while it runs. */
  spare(bytes: number): Region;
}

export class Call {
  readonly places: Places;
  readonly parameters: Word[] = [];
  blocks!: Blocks;
  /** What threads could share of the calls that it makes in its turn, if it is a loop. */
  innerWork = 0;
  /** Calls with the same key have the same routine. */
  key!: string;
  write!: (isRelaxed: boolean) => Routine;

  constructor(places: Places) {
    this.places = places;
  }

  get tasks(): number {
    const { columns, columnStep } = this.blocks;
    return this.#rowBlocks * Math.ceil(columns / columnStep);
  }

  /** What threads could share of it. */
  get shareableWork(): number {
    return this.tasks > 1 ? this.blocks.work : this.innerWork;
  }

  /** As the driver reads it, in the order of `HEADER`. */
  get words(): Word[] {
    const { rows, rowStep, columns, columnStep } = this.blocks;
    const bytes = 4 * (HEADER.length + this.parameters.length);
    return [this, bytes, this.tasks, this.#rowBlocks, rows, rowStep, columns, columnStep, ...this.parameters];
  }

  get #rowBlocks(): number {
    return Math.ceil(this.blocks.rows / this.blocks.rowStep);
  }

  int(value: number): Int {
    return local(ARGUMENTS + this.parameters.push(value) - 1);
  }

  bits(value: number, dtype: DType): Int {
    return this.int(dtype === "float32" ? (new Int32Array(Float32Array.of(value).buffer)[0] as number) : value);
  }

  address(region: Region, offset = 0): Int {
    return local(ARGUMENTS + this.parameters.push([region, offset]) - 1);
  }

  /** The address of a tensor's first element. */
  start(tensor: Tensor): Int {
    return this.address(this.places.of(tensor), 4 * tensor.offset);
  }

  /** In bytes. The two that let a whole vector be loaded at once are part of the code. */
  stride(elements: number): Whole {
    return elements === 0 || elements === 1 ? 4 * elements : this.int(4 * elements);
  }

  walk(extents: readonly Extent[]): Walk {
    if (extents.every(([, stride]) => !stride)) return [];
    return extents
      .map(([size, stride], axis) => ({ stride: this.int(4 * stride), size: axis ? this.int(size) : undefined }))
      .reverse();
  }

  /** `writer` must read nothing but its `form`, since the form is all that tells one routine from another. */
  define<Form>(writer: (f: Routine, form: Form) => void, form: Form, blocks: Blocks): this {
    const count = this.parameters.length;
    if (!WRITERS.has(writer)) WRITERS.set(writer, WRITERS.size);
    this.blocks = blocks;
    this.key = JSON.stringify([WRITERS.get(writer), count, form]);
    this.write = (isRelaxed) => {
      const f = new Routine(isRelaxed);
      for (let index = 0; index < count; index++) f.parameter(i32.load(local(0), 4 * (HEADER.length + index)));
      writer(f, form);
      return f;
    };
    return this;
  }
}

const WRITERS = new Map<unknown, number>();

/** The address of an element, by its place in row-major order. */
export function addressIn(f: Routine, start: Whole, walk: Walk, index: Int): Int {
  let address = int(start);
  let rest = index;
  for (const { size, stride } of walk) {
    if (!size) return f.int(i32.step(address, rest, stride));
    const outer = f.int(i32.div(rest, size));
    address = i32.step(address, i32.sub(rest, i32.mul(outer, size)), stride);
    rest = outer;
  }
  return address;
}
