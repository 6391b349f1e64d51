import type { VNode } from "preact";
import type { Insight } from "../api/types";

export function Findings({ findings, notes }: { findings: readonly Insight[]; notes: readonly string[] }): VNode {
  return (
    <>
      {findings.length > 0 && (
        <section class="card">
          <h2>Findings</h2>
          <ol class="findings" aria-label="Findings">
            {findings.map(({ text, next_step }) => (
              <li key={text}>
                {text} <span class="quiet">{withCode(next_step)}</span>
              </li>
            ))}
          </ol>
        </section>
      )}
      {notes.length > 0 && (
        <section class="card">
          <h2>What splitting costs</h2>
          {notes.map((note) => (
            <p key={note}>{note}</p>
          ))}
        </section>
      )}
    </>
  );
}

const withCode = (text: string): (string | VNode)[] =>
  text.split("`").map((piece, at) => (at % 2 ? <code key={piece}>{piece}</code> : piece));
