// The memory that one plan needs besides the buffers. It comes after them, and all plans take turns in the same place.
import type { Kernel } from "../plan/fusion.js";
import { allSlots } from "../plan/loops.js";
import type { Plan } from "../plan/plan.js";
import type { Buffer, Storage, Tensor } from "../plan/tensor.js";
import { IndexChecks } from "../run/backend.js";
import { type Buffers, bitsOf, roomFor } from "./buffers.js";
import type { Call, Packing, Places, Region, Word } from "./call.js";

export class Workspace implements Places {
  readonly threads: number;
  readonly checks = new IndexChecks();
  readonly #slots: Plan["slots"];
  readonly #buffers: Buffers;
  readonly #spare: Region = { bytes: 0, start: 0 };
  /** By the slot, the known values or the table that each is for. */
  readonly #regions = new Map<object, Region>([[this.#spare, this.#spare]]);
  /** A loop sets these addresses in each step, so they take no room. */
  readonly #windows = new Map<Storage, Region>();
  readonly #contents = new Map<Region, Int32Array>();
  readonly #tables = new Map<Region, Word[]>();

  constructor(plan: Plan, buffers: Buffers, threads: number) {
    this.#slots = allSlots(plan);
    this.#buffers = buffers;
    this.threads = threads;
  }

  get bytes(): number {
    let bytes = 0;
    for (const region of this.#regions.values()) bytes += roomFor(region.bytes);
    return bytes;
  }

  of({ storage }: Pick<Tensor, "storage">): Region {
    const { values, buffer } = storage;
    if (values) return this.#regions.get(values) ?? this.#hold(values, bitsOf(values));
    if (buffer) return this.#buffers.packed(buffer);
    const slot = this.#slots.get(storage);
    if (slot && !this.#regions.has(slot)) this.#regions.set(slot, { bytes: 4 * slot.size, start: 0 });
    if (!slot && !this.#windows.has(storage)) this.#windows.set(storage, { bytes: 0, start: 0 });
    return (slot ? this.#regions.get(slot) : this.#windows.get(storage)) as Region;
  }

  packed({ buffer }: Storage, packing: Packing): Region {
    return this.#buffers.packed(buffer as Buffer, packing);
  }

  holding(words: Int32Array): Region {
    return this.#hold(words, words);
  }

  table(words: Word[]): Region {
    const region = this.holding(new Int32Array(words.length));
    this.#tables.set(region, words);
    return region;
  }

  spare(bytes: number): Region {
    this.#spare.bytes = Math.max(this.#spare.bytes, bytes);
    return this.#spare;
  }

  numberFor(kernel: Kernel): number {
    return this.checks.numberFor(kernel);
  }

  /** Gives each region its address, and fills in the tables. */
  settle(start: number, placeOf: (call: Call) => number): void {
    let address = start;
    for (const region of this.#regions.values()) {
      region.start = address;
      address += roomFor(region.bytes);
    }
    const settled = (word: Word): number => {
      if (typeof word === "number") return word;
      return Array.isArray(word) ? word[0].start + word[1] : placeOf(word);
    };
    for (const [region, words] of this.#tables) this.#contents.get(region)?.set(words.map(settled));
  }

  /** Writes all that is known before a run. */
  write(memory: Int32Array): void {
    for (const [{ start }, words] of this.#contents) memory.set(words, start / 4);
  }

  #hold(key: object, words: Int32Array): Region {
    const region = { bytes: words.byteLength, start: 0 };
    this.#regions.set(key, region);
    this.#contents.set(region, words);
    return region;
  }
}
