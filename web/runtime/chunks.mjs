// Each backend is a file of its own. The hashes keep a cache from mixing the files of two versions.
import path from "node:path";

/** @type {import("rolldown").OutputOptions} */
export const splitByBackend = {
  minify: true,
  codeSplitting: { groups: [{ name: "shared", minShareCount: 2 }] },
  chunkFileNames({ name, facadeModuleId: file }) {
    return `${file && ["backend", "index"].includes(path.parse(file).name) ? path.basename(path.dirname(file)) : name}-[hash].js`;
  },
};
