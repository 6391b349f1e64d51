import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { useTitle } from "../../hooks";
import type { Survey } from "../../measure/device";
import { BackendName } from "../../ui/badges";
import { DeviceLine } from "../../ui/device-line";
import { FactList } from "../../ui/fact-list";
import { Notice } from "../../ui/notice";
import { type Ability, abilities } from "./abilities";

const TONES: Record<Ability["state"], string> = { available: "good", software: "warn", missing: "bad" };

export function DevicePage({ survey }: { survey: Survey | null }): VNode {
  useTitle("Device");
  const [found, setFound] = useState<Ability[]>([]);
  useEffect(() => {
    if (survey) abilities(survey).then(setFound);
  }, [survey]);
  return (
    <div class="stack">
      <header>
        <h1>What does this browser offer?</h1>
        <DeviceLine survey={survey} />
      </header>
      {found.map(({ backend, state, facts, advice }) => (
        <section key={backend} class="card">
          <h2>
            <BackendName backend={backend} /> <span class={`badge ${TONES[state]}`}>{state}</span>
          </h2>
          {facts.length > 0 && <FactList class="facts" facts={facts} />}
          {advice.length > 0 && <Notice tone="warn">{advice.join(" ")}</Notice>}
        </section>
      ))}
    </div>
  );
}
