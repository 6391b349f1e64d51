// Each backend is a file of its own, as is each part that only some models need.
// The hashes keep a cache from mixing the files of two versions.
import path from "node:path";

const OF_A_BACKEND = /runtime[\\/](wasm|webgpu)[\\/]/;

/**
 * Such as "wasm" for a backend, "wasm-sequences" for some of its kernels, and "pictures" for a folder's index.
 * @param {import("rolldown").PreRenderedChunk} chunk
 */
function nameOf({ name, facadeModuleId: file }) {
  if (!file) return name;
  if (["backend", "index"].includes(path.parse(file).name)) return path.basename(path.dirname(file));
  const backend = OF_A_BACKEND.exec(file)?.[1];
  return backend ? `${backend}-${name}` : name;
}

/** @type {import("rolldown").OutputOptions} */
export const splitByBackend = {
  minify: true,
  codeSplitting: { groups: [{ name: "shared", minShareCount: 2, test: (file) => !OF_A_BACKEND.test(file) }] },
  chunkFileNames: (chunk) => `${nameOf(chunk)}-[hash].js`,
};
