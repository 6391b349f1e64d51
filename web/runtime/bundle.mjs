// Writes dist/. Each backend is a file of its own. The hashes keep a cache from mixing the files of two versions.
import path from "node:path";
import { build } from "rolldown";

const here = import.meta.dirname;

await build({
  input: path.join(here, "index.ts"),
  output: {
    dir: path.join(here, "dist"),
    minify: true,
    codeSplitting: { groups: [{ name: "shared", minShareCount: 2 }] },
    chunkFileNames: ({ facadeModuleId }) =>
      `${facadeModuleId ? path.basename(path.dirname(facadeModuleId)) : "shared"}-[hash].js`,
  },
});
