// Running programs and remembering finished steps, with no dependency and no shell.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("../..", import.meta.url));

/**
 * @param {string} message the cause and the next step
 * @returns {never}
 */
export function fail(message) {
  console.error(`Error: ${message}`);
  process.exit(2);
}

/**
 * Runs a program in the checkout, in full view.
 * @param {string[]} command
 * @param {NodeJS.ProcessEnv} [env]
 * @returns {boolean} whether it succeeded
 */
export function run([program = "", ...args], env = {}) {
  return spawnSync(program, args, { cwd: root, stdio: "inherit", env: { ...process.env, ...env } }).status === 0;
}

/**
 * @param {string[]} command
 * @returns {string | null} what it printed, or null if it failed
 */
export function output([program = "", ...args]) {
  const result = spawnSync(program, args, { cwd: root, encoding: "utf8" });
  return result.status === 0 ? result.stdout.trim() : null;
}

/**
 * The command for a tool in node_modules. The launchers in .bin need a shell on Windows.
 * @param {string} script
 * @returns {string[]}
 */
export function nodeTool(script) {
  return [process.execPath, path.join(root, "node_modules", script)];
}

/**
 * Runs `step` unless it has already finished for these very inputs.
 * @param {string} stamp a file inside what the step makes, so that deleting that repeats the step
 * @param {string[]} inputs files and folders, relative to the checkout
 * @param {() => void} step
 */
export function unlessDone(stamp, inputs, step) {
  // A virtual environment stops working when its folder moves.
  const hash = createHash("sha256").update(root);
  for (const file of inputs.flatMap((input) => filesIn(path.join(root, input)))) {
    hash.update(file).update(readFileSync(file));
  }
  const digest = hash.digest("hex");
  const stampFile = path.join(root, stamp);
  if (existsSync(stampFile) && readFileSync(stampFile, "utf8") === digest) return;
  rmSync(stampFile, { force: true });
  step();
  writeFileSync(stampFile, digest);
}

/**
 * Those that a build reads, and not those that it writes.
 * @param {string} entry
 * @returns {string[]}
 */
function filesIn(entry) {
  if (!statSync(entry).isDirectory()) return [entry];
  return readdirSync(entry)
    .filter((name) => name !== "dist")
    .sort()
    .flatMap((name) => filesIn(path.join(entry, name)));
}
