import { expect, test } from "vitest";
import type { Device, Model } from "../../../../web/src/api/types";
import { plan } from "../../../../web/src/measure/schedule/plan";
import { parseSettings } from "../../../../web/src/measure/schedule/settings";

const MODEL = { manifest: { parts: [], reference: { against: "python" } } } as unknown as Model;

test.each([
  ["preset=quick&backends=webgl&runtimes=tfjs", 1],
  ["preset=thorough&backends=wasm&runtimes=tfjs", 1],
  ["preset=thorough&backends=webgl&runtimes=tfjs", 10],
])("%s has %i first visits", (search, count) => {
  const { turns } = plan(parseSettings(search).settings, [MODEL], {} as Device);
  expect(turns.filter(({ kind }) => kind === "first")).toHaveLength(count);
});
