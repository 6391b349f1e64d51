// A plan on WebGL. Its textures and draws are worked out once, and each run then goes through that list.
import { at, times } from "../arrays.js";
import { TensorlapError } from "../errors.js";
import type { Kernel } from "../plan/fusion.js";
import { allSlots, courseOf, innermost, placeAt, type Window } from "../plan/loops.js";
import type { Plan } from "../plan/plan.js";
import type { Buffer, Storage } from "../plan/tensor.js";
import { IndexChecks, type Program, type Value } from "../run/backend.js";
import { timeOneRun } from "../run/coarse-timer.js";
import { fromWords } from "../run/words.js";
import { firstNode, largestOf } from "../shaders/kernels.js";
import { indented } from "../shaders/writer.js";
import type { Copy } from "./copies.js";
import { type Draw, drawOf } from "./draws.js";
import type { Gpu, Linked } from "./gpu.js";
import { passesFor } from "./kernels/index.js";
import { STRAY_INDEX } from "./kernels/moves.js";
import type { Layout } from "./kernels/passes.js";
import type { Pass } from "./shader.js";
import type { Texture, Textures } from "./textures.js";

/** Mesa's software renderer ends a fragment's loops after 65,535 turns in all, and says nothing. */
const MOST_TURNS_IN_SOFTWARE = 60_000;

/** What the programs of one model share. */
export interface Shared {
  readonly gpu: Gpu;
  readonly layout: Layout;
  readonly textures: Textures;
  readonly held: WeakMap<Buffer, Texture>;
  readonly copy: Copy;
  load(value: Value, target: Texture): void;
}

interface Bound {
  /** Those that it must release. */
  owned: Texture[];
  textureOf(storage: Storage): Texture;
  /** For each of the plan's kernels. */
  draws: Draw[][];
  /** Holds a number above zero if a kernel met a stray index. */
  stray?: Texture;
}

const windowsOf = ({ head }: Kernel): Window[] => (head?.kind === "loop" ? courseOf(head).windows : []);

export class WebGlProgram implements Program {
  compiling: Promise<void> | null;
  readonly #shared: Shared;
  readonly #plan: Plan;
  readonly #checks = new IndexChecks();
  /** With a loop's kernels in place of the loop. */
  readonly #passes = new Map<Kernel, Pass[]>();
  readonly #linked = new Map<Pass, Linked>();
  #bound: Bound | null = null;

  constructor(shared: Shared, plan: Plan) {
    this.#shared = shared;
    this.#plan = plan;
    const { gpu, layout } = shared;
    for (const outer of plan.kernels) {
      const moving = windowsOf(outer).flatMap(({ inner, advance }) => (advance ? inner : []));
      for (const kernel of innermost(outer)) {
        const passes = passesFor(kernel, layout, this.#checks, moving);
        const what = `A tensor of the node ${firstNode(kernel)}`;
        gpu.requireRoom(Math.max(largestOf(outer), largestOf(kernel)), what);
        for (const { target, planes, turns = 0 } of passes) {
          gpu.requireRoom(target.size, what, planes);
          if (gpu.isSoftware && turns > MOST_TURNS_IN_SOFTWARE) {
            const problem = `The node ${firstNode(kernel)} loops for longer than a software renderer allows`;
            throw new TensorlapError("device", `${problem}. Run the model on WASM.`);
          }
        }
        this.#passes.set(kernel, passes);
      }
    }
    const linking = [...this.#passes].flatMap(([kernel, passes]) =>
      passes.map(async (pass) => this.#linked.set(pass, await gpu.link(pass.code, firstNode(kernel)))),
    );
    this.compiling = Promise.all(linking).then(() => {
      this.compiling = null;
    });
    this.compiling.catch(() => {}); // whoever runs it hears of that
  }

  async run(feeds: Value[], toHost: boolean[]): Promise<Value[]> {
    const { gpu, textures, held } = this.#shared;
    const { textureOf, draws, stray } = this.#start(feeds);
    for (const ofKernel of draws) for (const draw of ofKernel) draw();
    const sources: [Texture, number][] = stray ? [[stray, 1]] : [];
    const made: Texture[] = [];
    const values = this.#plan.results.map(({ storage, shape }, index): Value => {
      const { dtype, size } = storage;
      if (toHost[index]) {
        sources.push([textureOf(storage), size]);
        return { dtype, shape };
      }
      const [buffer, copy] = [{ size }, textures.create(size)];
      this.#shared.copy(textureOf(storage), copy, size);
      held.set(buffer, copy);
      made.push(copy);
      return { dtype, shape, buffer };
    });
    if (!sources.length) return values;
    try {
      const read = await gpu.read(sources);
      const kernelNumber = stray && new Int32Array(read.shift() as ArrayBuffer)[0];
      if (kernelNumber) throw this.#checks.failureOf(kernelNumber);
      for (const [index, value] of values.filter(({ buffer }) => !buffer).entries()) {
        value.values = fromWords(value.dtype, at(read, index), 0, at(read, index).byteLength / 4);
      }
      return values;
    } catch (error) {
      for (const texture of made) textures.release(texture);
      throw error;
    }
  }

  async time(feeds: Value[]): Promise<number[]> {
    const wait = async (draws: Draw[], count: number): Promise<number> => {
      const start = performance.now();
      for (let run = 0; run < count; run++) for (const draw of draws) draw();
      await this.#shared.gpu.finished();
      return performance.now() - start;
    };
    const { draws } = this.#start(feeds);
    // Asking the GPU takes time even when it has nothing to do.
    const idle = Math.min(await wait([], 0), await wait([], 0), await wait([], 0));
    const waits: number[] = [];
    for (const each of draws)
      waits.push(await timeOneRun(async (count) => Math.max((await wait(each, count)) - idle, 0)));
    return waits;
  }

  async sourceOf(kernel: Kernel): Promise<string> {
    return (this.#passes.get(kernel) ?? []).map(({ code }) => indented(code)).join("\n\n");
  }

  release(): void {
    for (const texture of this.#bound?.owned ?? []) this.#shared.textures.release(texture);
    this.#bound = null;
  }

  #start(feeds: Value[]): Bound {
    this.#shared.gpu.check();
    this.#bound ??= this.#bind();
    const { textureOf, stray } = this.#bound;
    for (const [index, storage] of this.#plan.feeds.entries()) this.#shared.load(at(feeds, index), textureOf(storage));
    stray?.write(new Int32Array(4));
    return this.#bound;
  }

  #bind(): Bound {
    const { gpu, textures, held } = this.#shared;
    const slotOf = allSlots(this.#plan);
    const bySlot = textures.scratch(slotOf);
    const owned = [...bySlot.values()];
    const others = new Map<Storage, Texture>();
    const own = (texture: Texture): Texture => at(owned, owned.push(texture) - 1);

    // Tiles live only within their kernel, so all that have as many planes share a texture.
    const passes = [...this.#passes.values()].flat();
    for (const planes of new Set(passes.flatMap((pass) => pass.planes ?? []))) {
      const targets = passes.flatMap((pass) => (pass.planes === planes ? pass.target : []));
      const texture = own(
        textures.create(
          targets.reduce((most, { size }) => Math.max(most, size), 0),
          planes,
        ),
      );
      for (const target of targets) others.set(target, texture);
    }
    if (passes.some(({ target }) => target === STRAY_INDEX)) others.set(STRAY_INDEX, own(textures.create(1)));

    function textureOf(storage: Storage): Texture {
      const { values, buffer } = storage;
      if (values && !others.has(storage)) others.set(storage, own(textures.constant(values)));
      const slot = slotOf.get(storage);
      return (slot ? bySlot.get(slot) : (others.get(storage) ?? held.get(buffer as Buffer))) as Texture;
    }

    const draws = this.#plan.kernels.map((kernel) => {
      const windows = windowsOf(kernel);
      const body = innermost(kernel).flatMap((each) => this.#passes.get(each) as Pass[]);
      const steps = kernel.head?.kind === "loop" ? courseOf(kernel.head).count : 1;
      return times(steps, (step) => {
        const locate = (storage: Storage): [Texture, number] => {
          const window = windows.find(({ inner }) => inner === storage);
          return window ? [textureOf(placeAt(window, step)), (step * window.advance) / 4] : [textureOf(storage), 0];
        };
        return body.map((pass) => drawOf(gpu.gl, pass, this.#linked.get(pass) as Linked, locate));
      }).flat();
    });
    return { owned, textureOf, draws, stray: others.get(STRAY_INDEX) };
  }
}
