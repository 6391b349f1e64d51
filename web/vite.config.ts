import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { defineConfig, type Plugin } from "vite";

const here = (file: string): string => fileURLToPath(new URL(file, import.meta.url));
const page = here("../server/tensorlap/server/page");
const version = /^version = "(.+)"/m.exec(readFileSync(here("../pyproject.toml"), "utf8"))?.[1];

// The page measures the very files that users get. They import each other by name, so their folder takes the hash.
const runtime = (name: string): string => here(`runtime/dist/${name}`);
const runtimeFiles = readdirSync(runtime("")).filter((name) => name.endsWith(".js"));
const runtimeHash = createHash("sha256")
  .update(readFileSync(runtime("index.js")))
  .digest("hex");
const runtimeFolder = `assets/runtime-${runtimeHash.slice(0, 8)}`;
const copyRuntime: Plugin = {
  name: "copy-runtime",
  generateBundle() {
    for (const name of runtimeFiles) {
      this.emitFile({ type: "asset", fileName: `${runtimeFolder}/${name}`, source: readFileSync(runtime(name)) });
    }
  },
};

// The mode "report" builds one script and one style sheet, which the server puts inside a run's HTML report.
export default defineConfig(({ mode }) => ({
  define: {
    TENSORLAP_VERSION: JSON.stringify(version),
    RUNTIME_FILES: JSON.stringify(runtimeFiles.map((name) => `/${runtimeFolder}/${name}`)),
  },
  plugins: mode === "report" ? [] : [copyRuntime],
  build:
    mode === "report"
      ? {
          outDir: `${page}/report`,
          emptyOutDir: true,
          lib: {
            entry: here("src/report.tsx"),
            name: "report",
            formats: ["iife"],
            fileName: () => "report.js",
            cssFileName: "report",
          },
        }
      : {
          outDir: page,
          emptyOutDir: true,
          assetsInlineLimit: 0, // the CSP allows no data: URL
          modulePreload: { polyfill: false },
          rolldownOptions: { input: [here("index.html"), here("frame.html")] },
        },
}));
