import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { defineConfig, type Plugin, type UserConfig } from "vite";

const here = (file: string): string => fileURLToPath(new URL(file, import.meta.url));
const page = here("../server/tensorlap/server/page");
const version = /^version = "(.+)"/m.exec(readFileSync(here("../pyproject.toml"), "utf8"))?.[1];

// The page measures the very files that users get. They import each other by name, so their folder takes the hash.
const runtime = (name: string): string => here(`runtime/dist/${name}`);
const runtimeFiles = readdirSync(runtime("")).filter((name) => name.endsWith(".js"));
const runtimeHash = createHash("sha256")
  .update(readFileSync(runtime("index.js")))
  .digest("hex");
const runtimeFolder = `runtime-${runtimeHash.slice(0, 8)}`;

const copyRuntime = (assets: string): Plugin => ({
  name: "copy-runtime",
  generateBundle() {
    for (const name of runtimeFiles) {
      const fileName = `${assets}/${runtimeFolder}/${name}`;
      this.emitFile({ type: "asset", fileName, source: readFileSync(runtime(name)) });
    }
  },
});

/** `from` is the way to the folder of assets, for a realm. */
const define = (from: string): Record<string, string> => ({
  TENSORLAP_VERSION: JSON.stringify(version),
  RUNTIME_FILES: JSON.stringify(runtimeFiles.map((name) => `${from}/${runtimeFolder}/${name}`)),
});

const plain = {
  emptyOutDir: true,
  assetsInlineLimit: 0, // the CSP allows no data: URL
  modulePreload: { polyfill: false },
};

const MOST_PAGES_NEED = /demo[\\/]app\.tsx$|trying[\\/]photos\.tsx$/;

const MODES: Record<string, UserConfig> = {
  production: {
    define: define("/assets"),
    plugins: [copyRuntime("assets")],
    build: { ...plain, outDir: page, rolldownOptions: { input: [here("index.html"), here("frame.html")] } },
  },
  // One script and one style sheet, which the server puts inside an HTML report.
  report: {
    define: define(""),
    build: {
      outDir: `${page}/report`,
      emptyOutDir: true,
      lib: {
        entry: here("src/report.tsx"),
        name: "report",
        formats: ["iife"],
        fileName: () => "report.js",
        cssFileName: "report",
      },
    },
  },
  // The page that `ship` copies, which may be served from any folder.
  demo: {
    base: "./",
    define: define("."),
    plugins: [copyRuntime("demo")],
    build: {
      ...plain,
      outDir: `${page}/ship`,
      assetsDir: "demo",
      modulePreload: false,
      cssCodeSplit: false,
      // What most pages need is one file, which compresses better than a dozen.
      rolldownOptions: {
        input: here("demo.html"),
        output: { codeSplitting: { groups: [{ name: "page", test: MOST_PAGES_NEED }] } },
      },
    },
  },
};

export default defineConfig(({ mode }) => MODES[mode] ?? {});
