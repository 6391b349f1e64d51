// The memory that one plan needs besides the weights. It comes after them, and all plans take turns in the same place.
import type { Slot } from "../plan/memory.js";
import type { Plan } from "../plan/stage.js";
import type { Storage, Tensor } from "../plan/tensor.js";
import { toWords } from "../run/words.js";
import type { Packing, Places, Region } from "./call.js";
import { roomFor, type Weights } from "./weights.js";

export class Workspace implements Places {
  readonly threads: number;
  readonly #slots: Plan["slots"];
  readonly #weights: Weights;
  readonly #spare: Region = { bytes: 0, start: 0 };
  /** By the slot, the known values or the table that each is for. */
  readonly #regions = new Map<object, Region>([[this.#spare, this.#spare]]);
  readonly #contents = new Map<Region, Int32Array>();

  constructor({ slots }: Plan, weights: Weights, threads: number) {
    this.#slots = slots;
    this.#weights = weights;
    this.threads = threads;
  }

  get bytes(): number {
    return [...this.#regions.values()].reduce((sum, { bytes }) => sum + roomFor(bytes), 0);
  }

  of(tensor: Tensor): Region {
    const { values, weight } = tensor.storage;
    if (!values) return weight ? this.#weights.packed(tensor.storage) : this.slotOf(tensor.storage);
    if (!this.#regions.has(values)) {
      const { buffer, byteOffset, length } = toWords(values);
      this.#hold(values, new Int32Array(buffer, byteOffset, length));
    }
    return this.#regions.get(values) as Region;
  }

  slotOf(storage: Storage): Region {
    const slot = this.#slots.get(storage) as Slot;
    if (!this.#regions.has(slot)) this.#regions.set(slot, { bytes: 4 * slot.size, start: 0 });
    return this.#regions.get(slot) as Region;
  }

  packed(weight: Storage, packing: Packing): Region {
    return this.#weights.packed(weight, packing);
  }

  holding(words: Int32Array): Region {
    return this.#hold(words, words);
  }

  spare(bytes: number): Region {
    this.#spare.bytes = Math.max(this.#spare.bytes, bytes);
    return this.#spare;
  }

  /** Gives each region its address. */
  settle(start: number): void {
    let address = start;
    for (const region of this.#regions.values()) {
      region.start = address;
      address += roomFor(region.bytes);
    }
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
