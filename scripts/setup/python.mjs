// Finds a suitable Python, and installs tensorlap into .venv with it.
import { rmSync } from "node:fs";
import path from "node:path";
import { fail, output, root, run, unlessDone } from "./shell.mjs";

const VERSIONS = ["3.13", "3.12", "3.11"];
const WANTED = "Python 3.11, 3.12 or 3.13";
const venv = path.join(root, ".venv");

export const python = path.join(venv, process.platform === "win32" ? "Scripts/python.exe" : "bin/python");

export function installPython() {
  unlessDone(".venv/.installed", ["pyproject.toml", "constraints.txt"], () => {
    if (output([python, "-m", "pip", "--version"]) === null) createVenv();
    console.log("Installing the Python packages into .venv. TensorFlow is large, so this takes a few minutes.");
    if (!run([python, "-m", "pip", "install", "--quiet", "--constraint", "constraints.txt", "--editable", ".[dev]"])) {
      fail("pip could not install the packages; its message is above. Check the network and disk, and try again.");
    }
  });
}

function createVenv() {
  const { command, version } = findPython();
  if (output([...command, "-c", "import venv, ensurepip"]) === null) {
    fail(`Python ${version} lacks its venv module. On Debian and Ubuntu: sudo apt install python${version}-venv`);
  }
  rmSync(venv, { recursive: true, force: true });
  if (!run([...command, "-m", "venv", venv])) fail(`Python could not create ${venv}; its message is above.`);
}

/** @returns {{command: string[], version: string}} */
function findPython() {
  const chosen = process.env.TENSORLAP_PYTHON;
  const usual = [
    ["python3"],
    ["python"],
    ...VERSIONS.flatMap((version) => [[`python${version}`], ["py", `-${version}`]]),
  ];
  const others = new Set();
  for (const command of chosen ? [[chosen]] : usual) {
    const version = output([...command, "-c", "import sys; print('%d.%d' % sys.version_info[:2])"]);
    if (version && VERSIONS.includes(version)) return { command, version };
    if (version) others.add(version);
  }
  const found = others.size ? `only Python ${[...others].join(" and ")}` : "none";
  if (chosen)
    fail(`tensorlap needs ${WANTED}, and at TENSORLAP_PYTHON (${chosen}) found ${found}. Correct or unset it.`);
  fail(
    `tensorlap needs ${WANTED}, and found ${found}. Install one from python.org, or set TENSORLAP_PYTHON to its path.`,
  );
}
