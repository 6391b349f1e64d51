// Gives each storage a slot, which it shares with storages that are never alive at the same time.
//
// A storage is alive from the first kernel that writes it to the last that reads it. Say that three kernels compute
// b from a, c from b, and d from c. Then c takes the slot that a has left, and d takes b's: four storages in two slots.
// An output never takes the slot of an input of its own kernel, which other threads may still be reading.
import type { Kernel } from "./fusion.js";
import type { Storage } from "./tensor.js";

/** Its size is in elements. */
export interface Slot {
  size: number;
}

export interface Memory {
  slots: Map<Storage, Slot>;
  /** For each kernel, how many elements are alive while it runs. */
  alive: number[];
}

/** Known values and buffers need no slot. `feeds` are alive from the start, and `results` to the end. */
export function assignSlots(
  kernels: readonly Kernel[],
  feeds: readonly Storage[],
  results: readonly Storage[],
): Memory {
  const usedByKernel = kernels.map(({ reads, stores }) => [...reads, ...stores.map(({ storage }) => storage)]);
  const lastUse = new Map<Storage, number>();
  for (const [time, storages] of [...usedByKernel, results].entries()) {
    for (const storage of storages) lastUse.set(storage, time);
  }
  const memory: Memory = { slots: new Map(), alive: [] };
  const free = new FreeSlots();
  let alive = 0;

  function occupy(storage: Storage): void {
    if (storage.values || storage.buffer || memory.slots.has(storage)) return;
    memory.slots.set(storage, free.take(storage.size));
    alive += storage.size;
  }

  feeds.forEach(occupy);
  for (const [time, storages] of usedByKernel.entries()) {
    storages.forEach(occupy);
    memory.alive.push(alive);
    for (const storage of storages) {
      const slot = memory.slots.get(storage);
      if (!slot || lastUse.get(storage) !== time) continue;
      free.add(slot);
      alive -= storage.size;
    }
  }
  return memory;
}

class FreeSlots {
  /** The smallest first. */
  readonly #slots: Slot[] = [];

  add(slot: Slot): void {
    const lastSmaller = this.#slots.findLastIndex(({ size }) => size < slot.size);
    this.#slots.splice(lastSmaller + 1, 0, slot);
  }

  /** The smallest that is large enough. If none is, the largest grows, or else a new one is made. */
  take(size: number): Slot {
    const fitting = this.#slots.findIndex((slot) => slot.size >= size);
    if (fitting >= 0) return this.#slots.splice(fitting, 1)[0] as Slot;
    const slot = this.#slots.pop() ?? { size };
    slot.size = size;
    return slot;
  }
}
