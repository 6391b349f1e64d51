// Each backend is a file of its own, as is each part that only some models need.
// The hashes keep a cache from mixing the files of two versions.
import { readFileSync } from "node:fs";
import path from "node:path";

const OF_A_BACKEND = /runtime[\\/](wasm|webgl|webgpu)[\\/]/;
/** What both backends for GPUs need, and WASM does not. */
const FOR_GPUS = /runtime[\\/](shaders[\\/]|contexts\.ts)/;
const ON_DEMAND =
  /[\\/](attention|cache-write|encoded|encoded[\\/].*|large-tables|loop|resize|sequences|team|text|trees|winograd.*|kernels[\\/]indexing)\.ts$/;
const HELPER = /import\{\w+ as ([\w$]+)\}from"\.\/rolldown-runtime-[^"]+";/;

/** @param {string} file */
const backendOf = (file) => OF_A_BACKEND.exec(file)?.[1] ?? file.split("?")[1];

/**
 * What the entry or a backend imports, and the steps that most tasks have.
 * @param {string} file
 * @param {import("rolldown").ChunkingContext} graph
 * @returns {boolean}
 */
function isShared(file, graph) {
  if (OF_A_BACKEND.test(file) || FOR_GPUS.test(file)) return false;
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
  comments: false,
  codeSplitting: {
    groups: [
      { debugName: "shared", name: (file, graph) => (isShared(file, graph) ? "shared" : null) },
      // What a backend shares with its own kernels stays in its file.
      { debugName: "backends", name: (file) => (!ON_DEMAND.test(file) && backendOf(file)) || null },
    ],
  },
  chunkFileNames: (chunk) => `${nameOf(chunk)}-[hash].js`,
};

/**
 * A page runs one backend, so each gets a copy of what it shares with another, and starting it takes one request.
 * @type {import("rolldown").Plugin}
 */
export const copyForEachBackend = {
  name: "copy-for-each-backend",
  async resolveId(source, importer = "") {
    const found = backendOf(importer) && (await this.resolve(source, importer));
    return found && FOR_GPUS.test(found.id) ? `${found.id}?${backendOf(importer)}` : null;
  },
  load(id) {
    const [file = "", backend] = id.split("?");
    return backend ? { code: readFileSync(file, "utf8"), moduleType: "ts" } : null;
  },
  // They also share the bundler's helper, which makes a module's exports from their getters.
  generateBundle(_options, bundle) {
    const exportsOf = "getters=>new Proxy(getters,{get:(_,name)=>getters[name]?.()})";
    for (const chunk of Object.values(bundle)) {
      if (chunk.name === "rolldown-runtime") delete bundle[chunk.fileName];
      else if (chunk.type === "chunk")
        chunk.code = chunk.code.replace(HELPER, (_, name) => `const ${name}=${exportsOf};`);
    }
  },
};
