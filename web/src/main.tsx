import { render } from "preact";
import { App } from "./app";
import { runDriven } from "./browser/driven";
import { parseSettings } from "./measure/settings";
import "./styles/base.css";
import "./styles/report.css";
import "./styles/controls.css";
import "./styles/views.css";
import "./styles/model.css";
import "./styles/profile.css";

const { settings } = parseSettings(location.search);
// No one watches a driven page, and drawing it would take time from the trial.
if (settings.driven) runDriven(settings);
else render(<App />, document.getElementById("app") as HTMLElement);
