import type { VNode } from "preact";
import type { Demo } from "../api/types";
import type { Catalogue } from "../catalogue";
import { Prose } from "./prose";

/** For a built-in model that is not ready: how far it has got, or a button to build it. */
export function DemoProgress({
  demo,
  catalogue,
  onBuild,
}: {
  demo: Demo;
  catalogue: Catalogue;
  onBuild?(): void;
}): VNode {
  if (demo.state === "preparing" || demo.state === "ready") {
    return (
      <span class="preparing" role="status">
        <span class="spinner" />
        {demo.message ?? "Almost there"}…
      </span>
    );
  }
  if (!catalogue.status?.manages) return <span class="quiet">Building it needs a token that manages.</span>;
  const build = (): void => {
    catalogue.prepare(demo.name);
    onBuild?.();
  };
  return (
    <>
      {demo.state === "failed" && (
        <span class="failure" role="alert">
          <Prose text={demo.message ?? ""} />
        </span>
      )}
      <button type="button" onClick={build} aria-label={`Build ${demo.name}`}>
        {demo.state === "failed" ? "Build again" : "Build"}
      </button>
    </>
  );
}
