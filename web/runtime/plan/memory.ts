// Gives each storage a slot, which it shares with storages that are never alive at the same time.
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

/** Weights and known values need no slot. `feeds` are alive from the start, and `results` to the end. */
export function assignSlots(
  kernels: readonly Kernel[],
  feeds: readonly Storage[],
  results: readonly Storage[],
): Memory {
  const used = kernels.map(({ reads, stores }) => [...reads, ...stores.map(({ storage }) => storage)]);
  const lastUse = new Map([...used, results].flatMap((all, time) => all.map((storage) => [storage, time])));
  const memory: Memory = { slots: new Map(), alive: [] };
  const free: Slot[] = [];
  let alive = 0;

  function occupy(storage: Storage): void {
    if (storage.values || storage.weight || memory.slots.has(storage)) return;
    // The smallest that is large enough, or else the largest, which grows.
    const fitting = free.findIndex(({ size }) => size >= storage.size);
    const [slot = { size: 0 }] = free.splice(fitting, 1);
    slot.size = Math.max(slot.size, storage.size);
    memory.slots.set(storage, slot);
    alive += storage.size;
  }

  feeds.forEach(occupy);
  for (const [time, storages] of used.entries()) {
    storages.forEach(occupy);
    memory.alive.push(alive);
    for (const storage of storages) {
      const slot = memory.slots.get(storage);
      if (!slot || lastUse.get(storage) !== time) continue;
      free.splice(free.findLastIndex(({ size }) => size < slot.size) + 1, 0, slot);
      alive -= storage.size;
    }
  }
  return memory;
}
