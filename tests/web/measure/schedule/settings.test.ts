import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { shortGpuName } from "../../../../web/loader/renderers";
import { plan } from "../../../../web/src/measure/schedule/plan";
import { formatRecipe, plainRecipe, readRecipeFile } from "../../../../web/src/measure/schedule/recipe";
import { DEFAULTS, formatSettings, parseSettings, recipesOf } from "../../../../web/src/measure/schedule/settings";

test("every setting survives a round trip through the URL", () => {
  const settings = {
    models: ["Mön, (final) & v2", "b"],
    backends: ["webgl", "cpu"],
    runtimes: ["tensorlap"],
    shipped: true,
    flags: { WEBGL_PACK: false, WEBGL_FLUSH_THRESHOLD: -1.5 },
    recipes: [
      { ...plainRecipe("webgl", { WEBGL_PACK: false }), precompile: true, readback: "sync" },
      { ...plainRecipe("wasm"), threads: 2 },
      { ...plainRecipe("webgpu"), runtime: "tensorlap", tiling: "hardware" },
    ],
    chain: ["webgl", "wasm", "webgl"],
    preset: "thorough",
    trials: 7,
    repeatVisit: true,
    mainThread: true,
    profile: true,
    sustainSeconds: 90,
    timeoutSeconds: 30,
    label: "a+b=c%2C #1",
    small: true,
    start: true,
    driven: true,
    score: true,
  };
  expect(Object.keys(settings)).toEqual(Object.keys(DEFAULTS));
  expect(parseSettings(formatSettings(settings))).toEqual({ settings, problems: [] });
  expect(formatSettings(DEFAULTS)).toBe("");
});

test("settings as people type them", () => {
  expect(parseSettings("?backends=WASM,%20webgl,&start&preset=Thorough").settings).toMatchObject({
    backends: ["webgl", "wasm"],
    start: true,
    preset: "thorough",
  });
});

test.each([
  "trials=0",
  "trials=2.5",
  "backends=cuda",
  "flags=pack",
  "recipe=webgl,fast",
  "start=maybe",
  "label=a%0Ab",
  "runtimes=onnx",
  "recipe=tensorlap.cpu",
  "recipe=tensorlap.webgl,half",
  "recipe=tensorlap.webgl,tiling:wide",
  "recipe=tensorlap.webgpu,precompile",
  "recipe=webgpu,tiling:hardware",
])("%s is named", (search) => {
  const { settings, problems } = parseSettings(search);
  expect(settings).toEqual(DEFAULTS);
  expect(problems).toEqual([expect.stringContaining(search.split("=")[0])]);
});

test.each([
  ["model=m", "webgpu tensorlap.webgpu webgl tensorlap.webgl wasm tensorlap.wasm cpu"],
  ["runtimes=tfjs&start", "webgpu webgl wasm cpu"],
  ["backends=webgpu,wasm", "webgpu tensorlap.webgpu wasm tensorlap.wasm"],
  ["runtimes=TensorLap", "tensorlap.webgpu tensorlap.webgl tensorlap.wasm"],
  ["runtimes=all&backends=webgpu&flags=WEBGPU_CPU_FORWARD:false", "webgpu,WEBGPU_CPU_FORWARD:false tensorlap.webgpu"],
])("%s runs %s, and still does once the page has rewritten it", (search, recipes) => {
  const { settings } = parseSettings(search);
  expect(recipesOf(settings).map(formatRecipe).join(" ")).toBe(recipes);
  for (const changes of [{}, { start: false }, { profile: true }]) {
    expect(parseSettings(formatSettings({ ...settings, ...changes })).settings).toEqual({ ...settings, ...changes });
  }
});

test.each([
  ["format-2", "tfjs"],
  ["format-4", "tensorlap"],
])("the recipe file of %s is for %s", (folder, runtime) => {
  const text = readFileSync(new URL(`../../../fixtures/${folder}/recipe.json`, import.meta.url), "utf8");
  expect(readRecipeFile(text).runtime).toBe(runtime);
});

test("the things compared take turns, back and forth", () => {
  const { entries, turns } = plan(
    { ...DEFAULTS, runtimes: ["tfjs"], backends: ["wasm", "cpu"], trials: 2 },
    ["old", "new"].map((id) => ({ id, manifest: { parts: [], reference: { against: "python" } } })),
    {},
  );
  expect(turns.map(({ entry, kind }) => `${kind} ${entries[entry].model.id} ${entries[entry].recipe.backend}`)).toEqual(
    [
      ...["first old wasm", "first new wasm", "first old cpu", "first new cpu"],
      ...["repeat new cpu", "repeat old cpu", "repeat new wasm", "repeat old wasm"],
    ],
  );
});

test.each([
  ["ANGLE (Apple, ANGLE Metal Renderer: Apple M2, Unspecified Version)", "Apple M2"],
  ["ANGLE (NVIDIA, NVIDIA GeForce RTX 3060 (0x00002503) Direct3D11 vs_5_0 ps_5_0, D3D11)", "NVIDIA GeForce RTX 3060"],
  ["ANGLE (Google, Vulkan 1.3.0 (SwiftShader Device (Subzero) (0x0000C0DE)), SwiftShader driver)", "SwiftShader"],
  ["Adreno (TM) 640", "Adreno (TM) 640"],
])("%s is called %s", (full, short) => {
  expect(shortGpuName(full)).toBe(short);
});
