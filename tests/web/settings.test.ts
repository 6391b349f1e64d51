import { expect, test } from "vitest";
import { shortGpuName } from "../../web/src/measure/gpu";
import { plan } from "../../web/src/measure/plan";
import { DEFAULTS, formatSettings, parseSettings } from "../../web/src/measure/settings";

test("every setting survives a round trip through the URL", () => {
  const settings = {
    models: ["Mön, (final) & v2", "b"],
    backends: ["webgl", "cpu"],
    flags: { WEBGL_PACK: false, WEBGL_FLUSH_THRESHOLD: -1.5 },
    recipes: [
      { backend: "webgl", flags: { WEBGL_PACK: false }, precompile: true, readback: "sync", threads: null, chain: [] },
      { backend: "wasm", flags: {}, precompile: false, readback: "async", threads: 2, chain: [] },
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

test.each(["trials=0", "trials=2.5", "backends=cuda", "flags=pack", "recipe=webgl,fast", "start=maybe", "label=a%0Ab"])(
  "%s is named",
  (search) => {
    const { settings, problems } = parseSettings(search);
    expect(settings).toEqual(DEFAULTS);
    expect(problems).toEqual([expect.stringContaining(search.split("=")[0])]);
  },
);

test("the things compared take turns, back and forth", () => {
  const { entries, turns } = plan(
    { ...DEFAULTS, backends: ["wasm", "cpu"], trials: 2 },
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
