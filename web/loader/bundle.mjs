// Writes a package's code into the folder that is given: lib/ for the page, and worker/ for its worker.
import path from "node:path";
import { build } from "rolldown";
import { copyForEachBackend, splitByBackend } from "../runtime/chunks.mjs";
import { linking } from "./worker/linking.mjs";

const [lib, worker] = ["lib", "worker"].map((folder) => path.join(process.argv[2] ?? "", folder));
/** @param {string} file */
const source = (file) => path.join(import.meta.dirname, file);

await build({
  input: source("worker/index.ts"),
  plugins: [copyForEachBackend, linking],
  output: { ...splitByBackend, dir: worker, entryFileNames: "worker-[hash].js" },
});
const service = await build({
  input: source("service.ts"),
  plugins: [copyForEachBackend],
  output: { ...splitByBackend, dir: lib, entryFileNames: "service-[hash].js" },
});
// It shares no file with the service, which a page that has a worker never fetches.
await build({
  input: source("package.ts"),
  preserveEntrySignatures: "allow-extension", // what it shares with its parts stays in it
  plugins: [
    {
      name: "service-apart",
      resolveId: (id) => (id === "./service" ? { id: `./${service.output[0].fileName}`, external: true } : null),
    },
  ],
  output: { minify: true, dir: lib, entryFileNames: "loader-[hash].js" },
});
