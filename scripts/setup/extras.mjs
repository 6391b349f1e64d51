// The extras that are large, and so installed only when something needs them.
import path from "node:path";
import { installPython } from "./python.mjs";
import { fail, root, run, unlessDone } from "./shell.mjs";

/** The command by which the converter asks for PyTorch. */
export const INSTALLER = [process.execPath, path.join(root, "scripts/install-pytorch.mjs")];

/**
 * @param {"pytorch" | "classical" | "jax" | "language-rivals"} extra
 * @returns {string} the Python that has it
 */
export function installExtra(extra) {
  const python = installPython();
  const pip = [python, "-m", "pip", "install", "--quiet", "--constraint", "constraints.txt"];
  unlessDone(`.venv/.installed-${extra}`, ["pyproject.toml", "constraints.txt"], () => {
    console.log(`Installing tensorlap[${extra}] into .venv. It is large, so this takes a few minutes.`);
    if (!run([...pip, "--editable", `.[${extra}]`])) {
      fail("pip could not install it; its message is above. Check the network and disk, and try again.");
    }
  });
  return python;
}
