import type { VNode } from "preact";
import type { Fetched } from "../hooks";
import { Notice } from "./notice";

/** In place of a view that has nothing to show: why, and the ways on. */
export function DeadEnd({ title, children }: { title: string; children: string }): VNode {
  return (
    <section class="card stack" role="alert">
      <h2>{title}</h2>
      <p class="quiet">{children}</p>
      <p class="actions">
        <a class="button primary" href="/results">
          See all results
        </a>
        <a class="button" href="/">
          Choose a model
        </a>
      </p>
    </section>
  );
}

export const NoSuch = ({ thing }: { thing: string }): VNode => (
  <DeadEnd title={`This server has no ${thing} at this address`}>
    It may have been deleted, or the link may be cut short.
  </DeadEnd>
);

/** For a view whose one thing has not arrived. */
export function NotFetched({ fetched, thing }: { fetched: Fetched<unknown>; thing: string }): VNode | null {
  if (fetched.isMissing) return <NoSuch thing={thing} />;
  return fetched.error ? <Notice tone="bad">{fetched.error}</Notice> : null;
}
