// What this browser is and has.
import Bowser from "bowser";
import { probeWebgl, probeWebgpu, type Renderer } from "../../loader/renderers";
import type { Backend, Device } from "../api/types";

const PROBE_MS = 5000;

export interface Survey {
  device: Device;
  /** For the GPU backends: the renderer, or why there is none. */
  renderers: Partial<Record<Backend, Renderer | string>>;
}

export async function surveyDevice(headless: boolean): Promise<Survey> {
  const [webgl, webgpu, hints] = await Promise.all([
    attempt(async () => probeWebgl()),
    attempt(probeWebgpu),
    navigator.userAgentData?.getHighEntropyValues(["model", "fullVersionList"]).catch(() => undefined),
  ]);
  const gpu = [webgl, webgpu].find((renderer) => typeof renderer !== "string");
  const agent = Bowser.parse(navigator.userAgent.replace("HeadlessChrome", "Chrome"));
  // The user agent says "Chrome" in every Chromium, with the minor version zeroed; the brands know better.
  const brands = hints?.fullVersionList?.filter(({ brand }) => !/not.a.brand/i.test(brand)) ?? [];
  const brand = brands.find((each) => each.brand !== "Chromium") ?? brands[0];
  const isIpad = agent.os.name === "macOS" && navigator.maxTouchPoints > 1;
  return {
    device: {
      browser: brand?.brand.replace(/^Google |^Headless/, "") ?? (agent.browser.name || "Unknown browser"),
      browser_version: brand?.version ?? agent.browser.version ?? "",
      os: isIpad ? "iPadOS" : (agent.os.name ?? "an unknown system"),
      model: hints?.model || null,
      cores: navigator.hardwareConcurrency || null,
      gpu: gpu?.name ?? null,
      software: gpu?.software ?? false,
      headless,
      tag: null,
    },
    renderers: { webgl, webgpu },
  };
}

function attempt(probe: () => Promise<Renderer>): Promise<Renderer | string> {
  const silence = new Promise<string>((resolve) => setTimeout(resolve, PROBE_MS, "The GPU did not answer"));
  return Promise.race([probe().catch((error: Error) => error.message), silence]);
}
