// What this browser remembers about its own device.
import type { Device } from "../api/types";
import type { Settings } from "../measure/schedule/settings";
import { keep, recall } from "./storage";

/** Safari gives one name to all of Apple's GPUs, and Firefox one to each family. */
const HIDDEN_GPU = /^Apple GPU$|or similar$/;

/** Without a tag, two unlike iPhones would look the same, and take each other's place in the matrix. */
export function tagged(device: Device): Device {
  if (!HIDDEN_GPU.test(device.gpu ?? "")) return device;
  const tag = recall<string>("tag") ?? crypto.randomUUID().slice(0, 4);
  keep("tag", tag);
  return { ...device, tag };
}

export const rememberLabel = (label: string): void => keep("label", label);

/** A label in the link comes before the one that was last used here. */
export const labelled = (settings: Settings): Settings => ({
  ...settings,
  label: settings.label || (recall<string>("label") ?? ""),
});
