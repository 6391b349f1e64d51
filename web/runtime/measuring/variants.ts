// Finds the fastest variant of each heavy kernel on this GPU, and remembers it.
//
// A trial is a plan of that one kernel, with the model's own weights and made-up inputs. So it touches nothing that the
// model keeps. A variant takes the default's place only if its answer agrees, and it is clearly faster.
import { at } from "../arrays.js";
import type { Tiling } from "../options.js";
import type { Kernel } from "../plan/fusion.js";
import type { Plan } from "../plan/plan.js";
import { type Storage, viewOf } from "../plan/tensor.js";
import type { Program, Value } from "../run/backend.js";
import { lull, timeInTurn } from "./lull.js";
import { recall, remember } from "./records.js";

const DEFAULT = "hardware";
const VARIANTS = ["direct", "staged", "wide"] as const;
const HEAVY = ["attention", "convolve", "depthwise", "encodedProduct", "matmul"];
const ROUNDS = 3;
const WORTH_CHANGING = 0.9;
/** As a share of the output's largest value. Variants differ only in the order of their sums. */
const TOLERANCE = 1e-4;
/** A model whose sizes keep changing would otherwise never be done. */
const MOST_TIMED_IN_A_VISIT = 200;
const MOST_REMEMBERED = 2000;

interface Compiler {
  readonly device: GPUDevice;
  check(): void;
  compile(plan: Plan, tiling: Tiling): Program;
}

export class Variants {
  readonly #compiler: Compiler;
  readonly #winners: Map<string, Tiling>;
  #timed = 0;

  static async open(compiler: Compiler): Promise<Variants> {
    return new Variants(compiler, (await recall<[string, Tiling][]>("variants", compiler.device)) ?? []);
  }

  constructor(compiler: Compiler, winners: [string, Tiling][]) {
    this.#compiler = compiler;
    this.#winners = new Map(winners);
  }

  /** The same for kernels whose default code and sizes are the same. A light kernel has none. */
  keyOf({ head, rowWidth }: Kernel, source: { code: string; parameters: number[] }): string | undefined {
    if (!rowWidth && !HEAVY.includes(head?.kind ?? "")) return undefined;
    return hashOf(source.code + source.parameters);
  }

  winnerFor(key: string): Tiling | undefined {
    return this.#winners.get(key);
  }

  /** In its turn, and in lulls. If anything fails, the kernel stays as it is. */
  time(kernel: Kernel, key: string, adopt: (winner: Tiling) => Promise<void>): void {
    timeInTurn(async () => {
      this.#compiler.check();
      if (!this.#winners.has(key) && this.#timed++ < MOST_TIMED_IN_A_VISIT) {
        this.#winners.set(key, await this.#race(kernel));
        await remember("variants", this.#compiler.device, [...this.#winners].slice(-MOST_REMEMBERED));
      }
      const winner = this.#winners.get(key) ?? DEFAULT;
      if (winner !== DEFAULT) await adopt(winner);
    });
  }

  async #race(kernel: Kernel): Promise<Tiling> {
    const plan = planOf(kernel);
    const feeds = plan.feeds.map((storage) => madeUp(storage, kernel));
    const answerOf = (program: Program): Promise<Value[]> =>
      program.run(
        feeds,
        plan.results.map(() => true),
      );
    const usual = this.#compiler.compile(plan, DEFAULT);
    let winner: Tiling = DEFAULT;
    let bestShare = WORTH_CHANGING;
    for (const tiling of VARIANTS) {
      await lull();
      const rival = this.#compiler.compile(plan, tiling);
      try {
        await Promise.all([usual.compiling, rival.compiling]);
        if ((await usual.sourceOf(kernel)) === (await rival.sourceOf(kernel))) continue;
        // Both are submitted at once, so that no call of the model changes a cache between them.
        if (!agree(...(await Promise.all([answerOf(usual), answerOf(rival)])))) continue;
        const share = await shareOfTime(rival, usual, feeds);
        if (share < bestShare) [winner, bestShare] = [tiling, share];
      } catch {
        this.#compiler.check(); // otherwise it is only this variant that the device declines
      } finally {
        rival.release();
        usual.release();
      }
    }
    return winner;
  }
}

/** They take turns, and the median round counts, since a coarse or disturbed timer can err either way. */
async function shareOfTime(rival: Program, usual: Program, feeds: Value[]): Promise<number> {
  const shares = new Float64Array(ROUNDS);
  for (let round = 0; round < ROUNDS; round++) {
    await lull();
    const usualMs = at(await usual.time(feeds), 0);
    shares[round] = at(await rival.time(feeds), 0) / usualMs;
  }
  return shares.sort()[ROUNDS >> 1] as number;
}

/** By FNV-1a. Two kernels with one hash would share a variant, which costs only speed. */
function hashOf(text: string): string {
  let hash = 0x811c9dc5;
  for (let place = 0; place < text.length; place++) hash = Math.imul(hash ^ text.charCodeAt(place), 0x01000193);
  return `${hash >>> 0}.${text.length}`;
}

/** Its outputs are fed too, since it may write only a part of each. */
function planOf(kernel: Kernel): Plan {
  const written = kernel.stores.map(({ storage }) => storage);
  const feeds = [...kernel.reads, ...written].filter(({ values, buffer }) => !values && !buffer);
  return {
    kernels: [kernel],
    feeds,
    results: written.map((storage) => viewOf(storage, [storage.size])),
    slots: new Map(feeds.map((storage) => [storage, { size: storage.size }])),
    alive: [0],
  };
}

/** Floats serve as a rounded block too. The one integer that sets a kernel's work is the length of attention's cache. */
function madeUp({ dtype, size, writer }: Storage, { head }: Kernel): Value {
  const isFloats = dtype === "float32" || writer?.kind === "round";
  const whole = dtype === "int32" && head?.kind === "attention" ? Math.ceil(at(at(head.inputs, 1).shape, -2) / 4) : 1;
  const values = isFloats ? new Float32Array(size).map(Math.random) : new Int32Array(size).fill(whole);
  return { dtype, shape: [size], values };
}

function agree(expected: Value[], found: Value[]): boolean {
  return expected.every((output, index) => {
    const [wanted, given] = [output.values, at(found, index).values] as [Float32Array, Float32Array];
    const largest = wanted.reduce((most, x) => (Number.isFinite(x) ? Math.max(most, Math.abs(x)) : most), 0);
    const slack = output.dtype === "float32" ? TOLERANCE * largest : 0;
    return wanted.every((x, place) => Object.is(x, given[place]) || Math.abs(x - (given[place] as number)) <= slack);
  });
}
