// Each backend is a file of its own, as is each part that only some models need.
// The hashes keep a cache from mixing the files of two versions.
import path from "node:path";

const OF_A_BACKEND = /runtime[\\/](wasm|webgpu)[\\/]/;
const ON_DEMAND =
  /[\\/](attention|cache-write|encoded[\\/].*|indexing|loop|resize|sequences|team|text|trees|winograd.*)\.ts$/;

/**
 * What the entry or a backend imports, and the steps that most tasks have.
 * @param {string} file
 * @param {import("rolldown").ChunkingContext} graph
 * @returns {boolean}
 */
function isShared(file, graph) {
  if (OF_A_BACKEND.test(file)) return false;
  if (/tasks[\\/](items|scores)\.ts$/.test(file)) return true;
  return (graph.getModuleInfo(file)?.importers ?? []).some(
    (importer) => OF_A_BACKEND.test(importer) || graph.getModuleInfo(importer)?.isEntry || isShared(importer, graph),
  );
}

/**
 * Such as "wasm" for a backend, "wasm-sequences" for some of its kernels, and "pictures" for a folder's index.
 * @param {import("rolldown").PreRenderedChunk} chunk
 */
function nameOf({ name, facadeModuleId: file }) {
  if (!file) return name;
  const own = ["backend", "index"].includes(path.parse(file).name) ? path.basename(path.dirname(file)) : name;
  const backend = OF_A_BACKEND.exec(file)?.[1];
  return backend && backend !== own ? `${backend}-${own}` : own;
}

/** @type {import("rolldown").OutputOptions} */
export const splitByBackend = {
  minify: true,
  codeSplitting: {
    groups: [
      { debugName: "shared", name: (file, graph) => (isShared(file, graph) ? "shared" : null) },
      // What WASM's backend shares with its own kernels stays in its file, so that starting it takes one request.
      { name: "wasm", test: (file) => OF_A_BACKEND.exec(file)?.[1] === "wasm" && !ON_DEMAND.test(file) },
    ],
  },
  chunkFileNames: (chunk) => `${nameOf(chunk)}-[hash].js`,
};
