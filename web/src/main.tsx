import { render } from "preact";
import { signIn } from "./api/client";
import { App } from "./app";
import { runDriven } from "./browser/driven";
import { parseSettings } from "./measure/schedule/settings";
import { reportBadLink } from "./ui/token-form";
import "./styles/base.css";
import "./styles/report.css";
import "./styles/controls.css";
import "./styles/views.css";
import "./styles/model.css";
import "./styles/profile.css";

const { settings } = parseSettings(location.search);
// No one watches a driven page, and drawing it would take time from the trial.
if (settings.driven) runDriven(settings);
else takeTokenFromLink().then(() => render(<App />, document.getElementById("app") as HTMLElement));

// A link that differs only after its # does not load the page again.
addEventListener("hashchange", () => tokenInLink() && location.reload());

/** What follows a # reaches no server, so it is in no proxy's log. */
function tokenInLink(): string | null {
  return new URLSearchParams(location.hash.slice(1)).get("token");
}

async function takeTokenFromLink(): Promise<void> {
  const token = tokenInLink();
  if (!token) return;
  history.replaceState(null, "", location.pathname + location.search);
  await signIn(token).catch(reportBadLink);
}
