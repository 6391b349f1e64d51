import type { ComponentChildren, VNode } from "preact";
import { Prose } from "./prose";

export function Notice({ tone, children }: { tone: "bad" | "warn" | "info"; children: ComponentChildren }): VNode {
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : "status"}>
      {typeof children === "string" ? <Prose text={children} /> : children}
    </div>
  );
}
