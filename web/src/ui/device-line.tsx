import type { VNode } from "preact";
import type { Survey } from "../measure/device";
import { SoftwareBadge } from "./badges";

export function DeviceLine({ survey, label = "" }: { survey: Survey | null; label?: string }): VNode {
  if (!survey) return <p class="quiet">Looking at this device…</p>;
  const { device } = survey;
  const browser = `${device.browser} ${device.browser_version.split(".")[0]} on ${device.os}`;
  const name = label.trim() || (device.tag && `Device ${device.tag}`);
  const parts = [name, browser, device.model, device.cores && `${device.cores} cores`, device.gpu ?? "no GPU"];
  return (
    <p class="quiet">
      {parts.filter(Boolean).join(" · ")} {device.software && <SoftwareBadge />}
    </p>
  );
}
