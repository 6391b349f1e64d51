// The extra `pytorch`. It is large, so it is installed only when something needs it.
import path from "node:path";
import { installPython } from "./python.mjs";
import { fail, root, run, unlessDone } from "./shell.mjs";

/** The command by which the converter asks for it. */
export const INSTALLER = [process.execPath, path.join(root, "scripts/install-pytorch.mjs")];

/** @returns {string} the Python that has it */
export function installPyTorch() {
  const python = installPython();
  unlessDone(".venv/.installed-pytorch", ["pyproject.toml", "constraints.txt"], () => {
    console.log("Installing PyTorch into .venv. It is several gigabytes, so this takes a few minutes.");
    if (
      !run([python, "-m", "pip", "install", "--quiet", "--constraint", "constraints.txt", "--editable", ".[pytorch]"])
    ) {
      fail("pip could not install PyTorch; its message is above. Check the network and disk, and try again.");
    }
  });
  return python;
}
