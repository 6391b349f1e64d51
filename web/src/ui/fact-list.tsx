import type { ComponentChildren, VNode } from "preact";

export type Facts = [string, ComponentChildren][];

/** A fact with no value is left out. */
export function FactList({ facts, class: variant }: { facts: Facts; class: string }): VNode {
  return (
    <dl class={variant}>
      {facts
        .filter(([, value]) => value)
        .map(([title, value]) => (
          <div key={title}>
            <dt>{title}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}
