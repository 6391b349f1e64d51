import type { VNode } from "preact";
import { useState } from "preact/hooks";

/** Code to paste elsewhere, under a heading and a button that copies it. */
export function CodeBlock({ title, code }: { title: string; code: string }): VNode {
  const [copied, setCopied] = useState<string | null>(null);
  return (
    <>
      <div class="heading">
        <h2>{title}</h2>
        <button type="button" onClick={() => navigator.clipboard.writeText(code).then(() => setCopied(code))}>
          {copied === code ? "Copied" : "Copy"}
        </button>
      </div>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it */}
      <pre tabIndex={0}>{code}</pre>
    </>
  );
}
