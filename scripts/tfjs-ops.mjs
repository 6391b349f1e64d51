// Reads from the pinned TF.js packages which ops a graph model may use, and which kernels each backend lacks.
import { readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { root } from "./setup/shell.mjs";

const packages = path.join(root, "node_modules", "@tensorflow");
const BACKENDS = ["webgpu", "webgl", "wasm", "cpu"];

/** @typedef {{tfOpName: string, inputs?: {start: number, type: string}[], attrs?: {tfName: string, tfDeprecatedName?: string, notSupported?: boolean}[]}} OpMapping */

/** @returns {Promise<OpMapping[]>} */
async function opMappings() {
  const folder = path.join(packages, "tfjs-converter", "dist", "operations", "op_list");
  /** @type {OpMapping[]} */
  const mappings = [];
  for (const file of readdirSync(folder).filter((name) => name.endsWith(".js"))) {
    // The package does not declare these files as modules, so Node would not import them by path.
    const source = readFileSync(path.join(folder, file)).toString("base64");
    mappings.push(...(await import(`data:text/javascript;base64,${source}`)).json);
  }
  return mappings.sort((a, b) => (a.tfOpName < b.tfOpName ? -1 : 1));
}

/**
 * @param {OpMapping[]} mappings
 * @returns {Record<string, number[]>} the positions of the inputs whose values TF.js reads in JavaScript
 */
function parameters(mappings) {
  const entries = mappings.map(({ tfOpName, inputs = [] }) => {
    const positions = inputs.filter(({ type }) => !type.startsWith("tensor")).map(({ start }) => start);
    return positions.length ? [[tfOpName, positions]] : [];
  });
  return Object.fromEntries(entries.flat());
}

/**
 * @param {OpMapping[]} mappings
 * @returns {Record<string, string[]>} each op, with the attributes that TF.js reads
 */
function ops(mappings) {
  return Object.fromEntries(
    mappings.map(({ tfOpName, attrs = [] }) => [
      tfOpName,
      attrs.filter((attr) => !attr.notSupported).flatMap((attr) => [attr.tfName, attr.tfDeprecatedName ?? []].flat()),
    ]),
  );
}

/** @returns {Record<string, string[]>} */
function missingKernels() {
  const require = createRequire(import.meta.url);
  const tf = require("@tensorflow/tfjs-core");
  for (const backend of BACKENDS) require(`@tensorflow/tfjs-backend-${backend}`);
  /** @type {(backend: string) => string[]} */
  const kernels = (backend) =>
    tf.getKernelsForBackend(backend).map((/** @type {{kernelName: string}} */ config) => config.kernelName);
  const all = [...new Set(BACKENDS.flatMap(kernels))].sort();
  return Object.fromEntries(BACKENDS.map((name) => [name, all.filter((kernel) => !kernels(name).includes(kernel))]));
}

/** @returns {Promise<string>} JSON with one entry a line */
export async function tfjsOps() {
  const mappings = await opMappings();
  const all = { ops: ops(mappings), parameters: parameters(mappings), missingKernels: missingKernels() };
  const tables = Object.entries(all).map(([title, table]) => {
    const lines = Object.entries(table).map(([key, names]) => `    "${key}": ${JSON.stringify(names)}`);
    return `  "${title}": {\n${lines.join(",\n")}\n  }`;
  });
  return `{\n${tables.join(",\n")}\n}\n`;
}
