import type { VNode } from "preact";
import type { Insight } from "../api/types";
import { Prose } from "../ui/prose";

export function Findings({ findings, notes }: { findings: readonly Insight[]; notes: readonly string[] }): VNode {
  return (
    <>
      {findings.length > 0 && (
        <section class="card">
          <h2>Findings</h2>
          <ol class="findings" aria-label="Findings">
            {findings.map(({ text, next_step }) => (
              <li key={text}>
                {text}{" "}
                <span class="quiet">
                  <Prose text={next_step} />
                </span>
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
