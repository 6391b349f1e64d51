// A model's memory on a GPU, and who still uses each piece of it.
import type { Values } from "../arrays.js";
import type { Slot } from "../plan/memory.js";
import type { Storage } from "../plan/tensor.js";

/** A buffer or a texture. */
interface Resource {
  /** In bytes. */
  readonly size: number;
  destroy(): void;
}

export abstract class Pool<Item extends Resource> {
  bytes = 0;
  peakBytes = 0;
  readonly #bytesFor: (size: number) => number;
  /** With how many users each has. */
  readonly #held = new Map<Item, number>();
  readonly #scratch = new Set<Item>();
  readonly #constants = new WeakMap<Values, Item>();

  /** `bytesFor` gives the size of an item for so many elements. */
  constructor(bytesFor: (size: number) => number) {
    this.#bytesFor = bytesFor;
  }

  abstract create(size: number): Item;

  abstract filled(values: Values): Item;

  protected hold(item: Item): Item {
    this.#held.set(item, 1);
    this.bytes += item.size;
    this.peakBytes = Math.max(this.peakBytes, this.bytes);
    return item;
  }

  /** Shared by all plans that read these values. */
  constant(values: Values): Item {
    const item = this.#share(this.#constants.get(values)) ?? this.filled(values);
    this.#constants.set(values, item);
    return item;
  }

  /** One for each slot. Plans run one after another and keep nothing between runs, so they share these too. */
  scratch(slotOf: Map<Storage, Slot>, wordsOf = ({ size }: Storage): number => size): Map<Slot, Item> {
    const sizes = new Map<Slot, number>();
    for (const [storage, slot] of slotOf) sizes.set(slot, Math.max(sizes.get(slot) ?? 0, wordsOf(storage)));
    const spare = [...this.#scratch].sort((a, b) => a.size - b.size);
    const items = new Map<Slot, Item>();
    for (const [slot, size] of [...sizes].sort(([, a], [, b]) => b - a)) {
      const bytes = this.#bytesFor(size);
      // One that is far too large would outlive the plan that needed it.
      const index = spare.findIndex((item) => item.size >= bytes && item.size <= 2 * bytes);
      const item = this.#share(index < 0 ? undefined : spare.splice(index, 1)[0]) ?? this.create(size);
      this.#scratch.add(item);
      items.set(slot, item);
    }
    return items;
  }

  /** Work that has been submitted still finishes. */
  release(item: Item): void {
    const users = this.#held.get(item) ?? 0;
    if (users > 1) this.#held.set(item, users - 1);
    else if (users) {
      this.forget(item);
      item.destroy();
    }
  }

  forget(item: Item): void {
    this.#scratch.delete(item);
    if (this.#held.delete(item)) this.bytes -= item.size;
  }

  dispose(): void {
    for (const item of this.#held.keys()) {
      this.forget(item);
      item.destroy();
    }
  }

  #share(item: Item | undefined): Item | undefined {
    const users = item && this.#held.get(item);
    if (!users) return undefined;
    this.#held.set(item, users + 1);
    return item;
  }
}
