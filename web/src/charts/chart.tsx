// What all charts share: a titled card, a legend, and an Observable Plot that fits its width.
import * as Plot from "@observablehq/plot";
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { formatMs } from "../format";

const NARROWEST = 120;

export interface Key {
  label: string;
  /** Classes for its swatch. */
  swatch: string;
}

interface Props {
  title: string;
  caption: ComponentChildren;
  controls?: ComponentChildren;
  /** The chart in words, for those who cannot see it. */
  description: string;
  legend?: readonly Key[];
  draw(width: number): Plot.PlotOptions;
}

export const colour = (name: string): string => `var(--${name})`;

export function Chart({ title, caption, controls, description, legend = [], draw }: Props): VNode {
  const holder = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const element = holder.current;
    if (!element) return;
    let drawnWidth = 0;
    const observer = new ResizeObserver(() => {
      if (element.clientWidth === drawnWidth || element.clientWidth < NARROWEST) return;
      drawnWidth = element.clientWidth;
      const svg = Plot.plot({ width: drawnWidth, className: "plot", marginRight: 24, ...draw(drawnWidth) });
      svg.querySelector("style")?.remove(); // the CSP forbids it; report.css has the rules
      svg.setAttribute("aria-hidden", "true");
      requestAnimationFrame(() => element.replaceChildren(svg));
    });
    observer.observe(element);
    return () => observer.disconnect();
  }, [draw]);
  return (
    <section class="card chart">
      <h2>{title}</h2>
      <p class="quiet">{caption}</p>
      {controls}
      <ul class="legend">
        {legend.map(({ label, swatch }) => (
          <li key={label}>
            <span class={`swatch ${swatch}`} />
            {label}
          </li>
        ))}
      </ul>
      <div ref={holder} role="img" aria-label={description} />
    </section>
  );
}

/** A logarithmic scale of milliseconds, with at most `room` round ticks. */
export function timeScale(values: readonly number[], room: number): Plot.ScaleOptions {
  const positive = values.filter((value) => value > 0);
  const low = positive.reduce((a, b) => Math.min(a, b), positive[0] ?? 0.001) / 1.3;
  const high = positive.reduce((a, b) => Math.max(a, b), low) * 1.3;
  const decades = Array.from({ length: 13 }, (_, index) => 10 ** (index - 4));
  const choices = [[1, 1.5, 2, 3, 4, 5, 7], [1, 2, 5], [1, 3], [1]].map((steps) =>
    decades.flatMap((decade) => steps.map((step) => step * decade)).filter((tick) => tick >= low && tick <= high),
  );
  const ticks = choices.find((choice) => choice.length <= room) ?? choices[3]?.filter((_, index) => index % 2 === 0);
  return {
    // The same as "log" at these sizes, but it takes a zero, and does not drop the labels of some ticks.
    type: "symlog",
    constant: 1e-6,
    domain: [low, high],
    clamp: true,
    ticks,
    tickFormat: formatMs,
    tickSize: 0,
    label: null,
    grid: true,
  };
}

/** Draws a dot mark as one path: tens of thousands of circles would freeze the page. */
const asOnePath: Plot.RenderFunction = (index, _scales, { x, y }, _dimensions, { document }) => {
  const path = document.createElementNS("http://www.w3.org/2000/svg", "path");
  path.setAttribute("d", Array.from(index, (at) => `M${x?.[at]?.toFixed(1)} ${y?.[at]?.toFixed(1)}h0`).join(""));
  return path;
};

/** Many small dots in one colour. */
export function dots(points: readonly (readonly [number, number])[], name: string): Plot.Markish {
  return Plot.dot(points, {
    render(...drawing) {
      const path = asOnePath(...drawing);
      path?.setAttribute("class", `dots ${name}`);
      return path;
    },
  });
}
