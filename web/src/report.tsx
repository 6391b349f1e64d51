// The script inside a run's single-file HTML report.
import { render } from "preact";
import type { Model, Result } from "./api/types";
import { RunReport } from "./reports/run-report";
import "./styles/base.css";
import "./styles/report.css";
import "./styles/controls.css";
import "./styles/profile.css";

const { model, run }: { model: Model; run: Result } = JSON.parse(document.getElementById("data")?.textContent ?? "");
const main = document.getElementById("report") as HTMLElement;
main.replaceChildren();
render(<RunReport model={model} run={run} />, main);
