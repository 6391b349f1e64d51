// Writes dist/: the runtime, and apart from it the tokenizers and the preparation of pictures.
import path from "node:path";
import { build } from "rolldown";
import { copyForEachBackend, splitByBackend } from "./chunks.mjs";

for (const folder of ["", "text", "pictures"]) {
  await build({
    input: path.join(import.meta.dirname, folder, "index.ts"),
    plugins: [copyForEachBackend],
    output: { ...splitByBackend, dir: path.join(import.meta.dirname, "dist", folder) },
  });
}
