import type { Spawn } from "../measure/realm/client";

/** A fresh realm on the page's own thread. */
export const spawnFrame: Spawn = (port) => {
  const frame = Object.assign(document.createElement("iframe"), { src: "/frame.html", hidden: true });
  frame.onload = () => frame.contentWindow?.postMessage(null, location.origin, [port]);
  document.body.append(frame);
  return () => frame.remove();
};
