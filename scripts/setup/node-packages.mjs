// Installs the npm packages.
import { spawnSync } from "node:child_process";
import path from "node:path";
import { requireSupportedNode } from "./machine.mjs";
import { fail, root, unlessDone } from "./shell.mjs";

export function installNodePackages(folder = ".") {
  requireSupportedNode();
  unlessDone(`${folder}/node_modules/.installed`, [`${folder}/package.json`, `${folder}/package-lock.json`], () => {
    console.log(`Installing the npm packages into ${path.join(folder, "node_modules")}.`);
    // On Windows npm is a .cmd file, which only a shell can start.
    const command = "npm ci --include=dev --no-audit --no-fund --loglevel=error";
    if (spawnSync(command, { cwd: path.join(root, folder), stdio: "inherit", shell: true }).status !== 0) {
      fail("npm could not install the packages; its message is above. Check the network and disk, and try again.");
    }
  });
}
