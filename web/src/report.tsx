// The script inside a single-file HTML report.
import { render } from "preact";
import type { Model, ModelResults, Result } from "./api/types";
import { ModelReport } from "./reports/model-report";
import { RunReport } from "./reports/run-report";
import { Prose } from "./ui/prose";
import "./styles/base.css";
import "./styles/report.css";
import "./styles/controls.css";
import "./styles/profile.css";

type Data =
  | { model: Model | null; run: Result }
  | { title: string; notes: { text: string; tone: string }[]; reports: ModelResults[] };

const data: Data = JSON.parse(document.getElementById("data")?.textContent ?? "");
const main = document.getElementById("report") as HTMLElement;
main.replaceChildren();
render(
  "run" in data ? (
    <RunReport {...data} />
  ) : (
    <>
      <h1>{data.title}</h1>
      {data.notes.length > 0 && (
        <ul class="card remarks">
          {data.notes.map(({ text, tone }) => (
            <li key={text} class={tone}>
              <Prose text={text} />
            </li>
          ))}
        </ul>
      )}
      {data.reports.map((report) => (
        <ModelReport key={report.runs[0]?.id} {...report} isOffline />
      ))}
    </>
  ),
  main,
);
