import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { defineConfig } from "vite";

const here = (file: string): string => fileURLToPath(new URL(file, import.meta.url));
const page = here("../server/tensorlap/server/page");
const version = /^version = "(.+)"/m.exec(readFileSync(here("../pyproject.toml"), "utf8"))?.[1];

// The mode "report" builds one script and one style sheet, which the server puts inside a run's HTML report.
export default defineConfig(({ mode }) => ({
  define: { TENSORLAP_VERSION: JSON.stringify(version) },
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
