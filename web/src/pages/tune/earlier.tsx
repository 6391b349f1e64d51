import type { VNode } from "preact";
import { withQuery } from "../../api/client";
import type { Model, TuningList } from "../../api/types";
import { formatDate } from "../../format";
import { useFetch } from "../../hooks";
import { GOALS } from "./choices";

export function EarlierTunings({ model }: { model: Model }): VNode | null {
  const tunings = useFetch<TuningList>(withQuery("/api/page/tunings", { bundle: model.id })).data?.tunings;
  if (!tunings?.length) return null;
  return (
    <section class="card">
      <h2>Earlier tunings of {model.name}</h2>
      <ul>
        {tunings.map(({ id, goal, started_at, device_name, label }) => (
          <li key={id}>
            <a href={`/tunings/${id}`}>
              {GOALS[goal]}
              {started_at && `, ${formatDate(started_at)}`}
            </a>{" "}
            <small>{label ?? device_name}</small>
          </li>
        ))}
      </ul>
    </section>
  );
}
