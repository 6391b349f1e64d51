// Refuses a machine on which set-up would fail later, and for a reason that is hard to see.
import { fail, output } from "./shell.mjs";

/** @type {Record<string, string>} */
const WITHOUT_TENSORFLOW = {
  "intel-mac":
    "TensorFlow has no current build for Intel Macs. On Apple silicon, set TENSORLAP_PYTHON to an arm64 Python. Otherwise run tensorlap on another computer with `serve --lan`, and open its page on this one.",
  "win-arm64":
    "TensorFlow has no build for Windows on Arm. Run tensorlap in WSL, or on another computer with `serve --lan`, and open its page on this one.",
};
// A universal Python for macOS has one platform name, whichever processor it runs on.
const PRINT_PLATFORM =
  "import platform, sys, sysconfig; print('intel-mac' if (sys.platform, platform.machine()) == ('darwin', 'x86_64') else sysconfig.get_platform())";

/** The versions are those of Vite, which builds the page. */
export function requireSupportedNode() {
  const [major = 0, minor = 0] = process.versions.node.split(".").map(Number);
  if (!(major > 22 || (major === 22 && minor >= 12) || (major === 20 && minor >= 19))) {
    const wanted = "Node 22.12 or later, or Node 20 from 20.19 on";
    fail(`tensorlap needs ${wanted}, and this is ${process.versions.node}. Install a newer one from nodejs.org.`);
  }
}

/** @param {string[]} python */
export function requireTensorFlowBuild(python) {
  const problem = WITHOUT_TENSORFLOW[output([...python, "-c", PRINT_PLATFORM]) ?? ""];
  if (problem) fail(problem);
}
