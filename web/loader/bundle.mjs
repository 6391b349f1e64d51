// Writes the loader, with the runtime, into the folder that is given.
import path from "node:path";
import { build } from "rolldown";
import { splitByBackend } from "../runtime/chunks.mjs";

await build({
  input: path.join(import.meta.dirname, "index.ts"),
  output: { ...splitByBackend, dir: process.argv[2], entryFileNames: "loader-[hash].js" },
});
