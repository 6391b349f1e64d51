// The compile-only pass. The server's tuning/code.py prints the same steps for the user's app.
import type { Backend } from "../description";
import type { Tf } from "./library";
import type { Execute, HostTensor } from "./models";

const FLAGS: Partial<Record<Backend, string>> = { webgl: "ENGINE_COMPILE_ONLY", webgpu: "WEBGPU_ENGINE_COMPILE_ONLY" };

interface Compiler {
  checkCompileCompletionAsync(): Promise<unknown>;
  getUniformLocations?(): void;
}

export async function precompile(
  tf: Tf,
  backend: Backend,
  execute: Execute,
  like: readonly HostTensor[],
): Promise<void> {
  const flag = FLAGS[backend];
  if (!flag) return;
  const blanks = like.map(({ shape, dtype }) => tf.zeros(shape, dtype));
  tf.env().set(flag, true);
  const outputs = execute(blanks);
  tf.env().set(flag, false);
  if (outputs instanceof Promise) {
    outputs.catch(() => {});
    throw Error("A compile-only pass cannot run a model that needs executeAsync");
  }
  tf.dispose([blanks, outputs]);
  const compiler = tf.backend() as unknown as Compiler;
  await compiler.checkCompileCompletionAsync();
  compiler.getUniformLocations?.();
}
