// The weights, at the start of memory, each in the forms that plans have asked for. Most have one, and no other copy.
import { sizeOf } from "../arrays.js";
import { extentsOf, isContiguous, type Storage, type Tensor } from "../plan/tensor.js";
import type { Region } from "./call.js";
import { CONTROL } from "./driver.js";
import { Panels } from "./kernels/panels.js";
import type { Machine } from "./machine.js";

/** Regions start on a cache line, and a vector may be loaded from their last element. */
export const roomFor = (bytes: number): number => 64 * Math.ceil((bytes + 12) / 64);

interface Copy extends Region {
  /** Without these it is as the model's files have it. */
  panels?: Panels;
  /** Whether it has every element. */
  isComplete: boolean;
  isFilled: boolean;
}

interface Weight {
  size: number;
  /** Its bits, from their arrival until a complete copy is in memory. */
  values?: Int32Array;
  copies: Map<string, Copy>;
}

export class Weights {
  /** The address that they end at. */
  end = CONTROL.end;
  readonly #machine: Machine;
  readonly #weights = new Map<string, Weight>();

  constructor(machine: Machine) {
    this.#machine = machine;
  }

  write(name: string, { buffer, byteOffset, length }: Float32Array): void {
    const weight = this.#weight(name, length);
    weight.values = new Int32Array(buffer, byteOffset, length);
    this.#fill(weight);
    weight.values = weight.values?.slice();
  }

  /** A copy. */
  read(name: string): Float32Array {
    const weight = this.#weights.get(name) as Weight;
    return new Float32Array((weight.values?.slice() ?? (this.#recovered(weight) as Int32Array)).buffer);
  }

  plain({ storage }: Tensor): Region {
    return this.#copy(storage, "", () => ({ bytes: 4 * storage.size, isComplete: true }));
  }

  packed(view: Tensor, batchRank: number): Region {
    const panels = new Panels(view, batchRank);
    const { items, rows, columns, columnStride } = panels;
    const key = JSON.stringify([view.offset, extentsOf(items), extentsOf(rows), columns, columnStride]);
    return this.#copy(view.storage, key, () => {
      const axes = [...extentsOf(items), ...extentsOf(rows), [columns, columnStride] as const];
      const sorted = axes.map(([size, stride]) => [size, Math.abs(stride)] as const).sort((a, b) => b[1] - a[1]);
      const layout = { shape: sorted.map(([size]) => size), strides: sorted.map(([, stride]) => stride), offset: 0 };
      const isComplete = isContiguous(layout) && sizeOf(layout.shape) === view.storage.size;
      return { bytes: 4 * panels.size, panels, isComplete };
    });
  }

  /** Fills the copies that have been asked for, once the memory has room for them. */
  settle(): void {
    for (const weight of this.#weights.values()) this.#fill(weight);
  }

  #weight(name: string, size: number): Weight {
    if (!this.#weights.has(name)) this.#weights.set(name, { size, copies: new Map() });
    return this.#weights.get(name) as Weight;
  }

  #copy({ weight, size }: Storage, key: string, describe: () => Omit<Copy, "start" | "isFilled">): Region {
    const { copies } = this.#weight(weight as string, size);
    if (!copies.has(key)) {
      const copy = { ...describe(), start: this.end, isFilled: false };
      copies.set(key, copy);
      this.end += roomFor(copy.bytes);
    }
    return copies.get(key) as Region;
  }

  #fill(weight: Weight): void {
    const room = this.#machine.buffer.byteLength;
    const waiting = [...weight.copies.values()].filter((copy) => !copy.isFilled && copy.start + copy.bytes <= room);
    const values = waiting.length ? (weight.values ?? this.#recovered(weight)) : undefined;
    if (!values) return;
    for (const copy of waiting) {
      if (copy.panels) copy.panels.pack(values, this.#words(copy));
      else this.#words(copy).set(values);
      copy.isFilled = true;
      if (copy.isComplete) weight.values = undefined;
    }
  }

  /** Undefined if the weight has yet to arrive. */
  #recovered({ size, copies }: Weight): Int32Array | undefined {
    const copy = [...copies.values()].find(({ isComplete, isFilled }) => isComplete && isFilled);
    if (!copy?.panels) return copy && this.#words(copy).slice();
    const values = new Int32Array(size);
    copy.panels.unpack(values, this.#words(copy));
    return values;
  }

  #words({ start, bytes }: Region): Int32Array {
    return new Int32Array(this.#machine.buffer, start, bytes / 4);
  }
}
