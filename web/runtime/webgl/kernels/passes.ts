// The passes of one kernel.
//
// A fragment can write only its own texel. So a kernel has a pass for each tensor that it stores, in which a fragment works
// back from its texel to what goes there. A later pass reads what an earlier one stored. A sum first has a pass of tiles.
import { sizeOf } from "../../arrays.js";
import type { Head, Kernel } from "../../plan/fusion.js";
import { dtypeOf, type Storage, type Tensor } from "../../plan/tensor.js";
import { FusedSteps, type Grid, gridOf } from "../../shaders/fused-steps.js";
import { type Drawing, type Pass, Shader, toWords } from "../shader.js";

/** What a model's passes are laid out for. */
export interface Layout {
  tiling: "hardware" | "software";
  /** Of a pass of tiles. */
  planes: number;
}

/** How a pass gets the output of its kernel's head. */
export interface Source {
  grid: Grid;
  /** Sets `value` for `row` and `column`, which are element `index` of the output. */
  code: string;
  turns?: number;
}

export class Passes {
  readonly all: Pass[] = [];
  readonly layout: Layout;
  readonly #moving: readonly Storage[];
  /** Without the steps whose outputs have been stored. */
  #kernel: Kernel;

  constructor(kernel: Kernel, layout: Layout, moving: readonly Storage[]) {
    this.#kernel = kernel;
    this.layout = layout;
    this.#moving = moving;
  }

  /** `write` gives the body. */
  add(drawing: Drawing, write: (shader: Shader) => string): void {
    const shader = new Shader(this.#moving);
    this.all.push(shader.finish(write(shader), drawing));
  }

  fusedSteps(shader: Shader, grid: Grid, atHand: [Tensor, string][] = []): FusedSteps {
    return new FusedSteps(shader, this.#kernel, grid, atHand);
  }

  /** `head` is the output that `sourceIn` computes, if the tensors depend on one. */
  store(tensors: readonly Tensor[], head?: Tensor, sourceIn?: (shader: Shader) => Source): void {
    for (const tensor of tensors) {
      const shader = new Shader(this.#moving);
      const size = sizeOf(tensor.shape);
      const source = head && this.#dependsOn(tensor, head) ? sourceIn?.(shader) : undefined;
      const { grid = gridOf(size), code = "", turns = 0 } = source ?? {};
      const fused = this.fusedSteps(shader, grid, source ? [[head as Tensor, "value"]] : []);
      const words = toWords(dtypeOf(tensor), fused.output(tensor));
      const width = shader.int(grid.width);
      const compute = `int row = ${source ? `index / ${width}` : 0};
int column = index - row * ${width};
${code}
${fused.code}`;
      const body =
        grid.lanes === 4
          ? `int index = 4 * texel;\n${compute}result0 = ${words};`
          : `result0 = ivec4(0);
for (int lane = 0; lane < 4; lane++) {
int index = min(4 * texel + lane, ${shader.int(size - 1)});
${compute}result0 = ivec4(result0.yzw, ${words}.x);
}`;
      this.all.push(shader.finish(body, { target: tensor.storage, turns: (4 / grid.lanes) * turns }));
      const { head: first, steps } = this.#kernel;
      const left = (step?: { output: Tensor }): boolean => step?.output !== tensor;
      this.#kernel = { ...this.#kernel, head: left(first) ? first : undefined, steps: steps.filter(left) };
    }
  }

  #dependsOn({ storage }: Tensor, head: Tensor): boolean {
    const { head: first, steps } = this.#kernel;
    const dependents = new Set<Storage>();
    for (const { inputs, output } of first ? [first, ...steps] : steps) {
      if (output === head || inputs.some((x) => dependents.has(x.storage))) dependents.add(output.storage);
    }
    return dependents.has(storage);
  }
}

/** It may add passes that come before the kernel's stores. It gives null if those have done all. */
export type HeadWriter<Step = Head> = (step: Step, passes: Passes) => ((shader: Shader) => Source) | null;
