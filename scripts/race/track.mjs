// Runs each trial in a new browser, on an empty page on loopback, and checks its answer.
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import path from "node:path";
import { fail, root } from "../setup/shell.mjs";

export const CASE_FILE = "case.json";
/** As a share of the largest value that Python gives. */
const TOLERANCE = 1e-3;
const TIMEOUT_MS = 300_000;
const PAGE =
  '<!doctype html><script type="importmap">{"imports": {"@litertjs/wasm-utils": "/lib/@litertjs/wasm-utils/dist/index.js"}}</script>';
const ISOLATION = { "Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Embedder-Policy": "require-corp" };
const COLD_SHADERS = { MESA_SHADER_CACHE_DISABLE: "true", __GL_SHADER_DISK_CACHE: "0" };

/** benchmarks/package.json has these packages. */
const required = createRequire(path.join(root, "benchmarks/package.json"));

function browserFlags() {
  const flags = ["--enable-gpu", "--ignore-gpu-blocklist", "--enable-unsafe-webgpu"];
  if (process.platform !== "linux") return flags;
  const hasGpu = ["/dev/dri/renderD128", "/dev/nvidiactl"].some((device) => existsSync(device));
  const others = hasGpu ? ["--enable-features=Vulkan", "--disable-vulkan-surface"] : ["--disable-gpu-compositing"];
  return [...flags, "--use-angle=gl-egl", ...others];
}

async function launch() {
  const program = process.env.TENSORLAP_CHROMIUM;
  const options = { args: browserFlags(), env: { ...process.env, ...COLD_SHADERS } };
  // The channel "chromium" is Playwright's download, which `npm start` makes where it finds no other browser.
  const choices = program
    ? [{ executablePath: program }]
    : [{ channel: "chrome" }, { channel: "msedge" }, { executablePath: "/usr/bin/chromium" }, { channel: "chromium" }];
  for (const choice of choices) {
    const browser = await required("playwright-core")
      .chromium.launch({ ...options, ...choice })
      .catch(() => null);
    if (browser) return browser;
  }
  return fail(
    `${program ?? "Chrome, Edge or Chromium"} did not start. Set TENSORLAP_CHROMIUM to such a browser's program.`,
  );
}

export class Track {
  #folder;
  #server;

  /** @param {string} folder with a folder for each model */
  static async open(folder) {
    const track = new Track(folder);
    await once(track.#server.listen(0, "127.0.0.1"), "listening");
    return track;
  }

  /** @param {string} folder */
  constructor(folder) {
    const roots = {
      models: folder,
      tfjs: "node_modules/@tensorflow",
      lib: "benchmarks/node_modules",
      runtime: "web/runtime/dist",
      own: "benchmarks",
    };
    const files = new Map(
      Object.entries(roots).map(([name, each]) => [name, required("sirv")(path.resolve(root, each), { dev: true })]),
    );
    this.#folder = folder;
    this.#server = createServer((request, response) => {
      const [, name = "", ...rest] = (request.url ?? "").split("/");
      for (const [header, value] of Object.entries(ISOLATION)) response.setHeader(header, value);
      if (files.has(name)) files.get(name)(Object.assign(request, { url: `/${rest.join("/")}` }), response);
      else response.setHeader("Content-Type", "text/html").end(PAGE);
    });
  }

  /**
   * @param {string[]} backends
   * @returns {Promise<{ browser: string, renderers: Record<string, string | null> }>}
   */
  survey(backends) {
    return this.#inPage(async (call, browser) => {
      const renderers = await Promise.all(
        backends.map(async (backend) => [backend, await call("rendererOf", backend)]),
      );
      return { browser, renderers: Object.fromEntries(renderers) };
    });
  }

  /**
   * @param {string} model
   * @param {string} backend
   * @param {import("./entrants.mjs").Entrant} entrant
   * @returns {Promise<import("./entrants.mjs").Trial>}
   */
  async trial(model, backend, { runtime, file, idleMs }) {
    if (!existsSync(path.join(this.#folder, model, file))) return { fault: `no model: ${file} is missing` };
    /** @type {{ given: object, expected: number[] }} */
    const { given, expected } = JSON.parse(readFileSync(path.join(this.#folder, model, CASE_FILE), "utf8"));
    const urls = [`/models/${encodeURIComponent(model)}/${file}`];
    const request = { ...given, runtime, backend, urls, idleMs, rounds: 3, ms: 1500 };
    try {
      const [{ answer, lastAnswer, first, steady }] = await this.#inPage((call) => call("race", request));
      const slack = TOLERANCE * expected.reduce((most, x) => Math.max(most, Math.abs(x)), 0);
      const isRight = (/** @type {number[]} */ found) =>
        found.length === expected.length && expected.every((x, at) => Math.abs(x - Number(found[at])) <= slack);
      return isRight(answer) && isRight(lastAnswer)
        ? { first, steady }
        : { fault: "WRONG: its answer is not Python's" };
    } catch (error) {
      return { fault: `fails: ${/** @type {Error} */ (error).message.split("\n")[0]}` };
    }
  }

  close() {
    this.#server.close();
  }

  /**
   * `work` gets a way to call the functions of benchmarks/runtimes.js, and the browser's version.
   * @template Result
   * @param {(call: (name: string, argument: unknown) => Promise<any>, version: string) => Promise<Result>} work
   */
  async #inPage(work) {
    const browser = await launch();
    const timer = setTimeout(() => browser.close(), TIMEOUT_MS);
    try {
      const page = await browser.newPage();
      const { port } = /** @type {import("node:net").AddressInfo} */ (this.#server.address());
      await page.goto(`http://127.0.0.1:${port}/`);
      const call = (/** @type {string} */ name, /** @type {unknown} */ argument) =>
        page.evaluate(`import("/own/runtimes.js").then((own) => own.${name}(${JSON.stringify(argument)}))`);
      return await work(call, browser.version());
    } finally {
      clearTimeout(timer);
      await browser.close();
    }
  }
}
