import type { VNode } from "preact";

/** A sentence from the server, which puts commands and options between backticks. */
export function Prose({ text }: { text: string }): VNode {
  return <>{text.split(/`([^`]*)`/).map((piece, at) => (at % 2 ? <code key={at}>{piece}</code> : piece))}</>;
}
