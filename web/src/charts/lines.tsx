// A figure by size, as a line for each series, in a panel for each backend. The panels share their scales.
import * as Plot from "@observablehq/plot";
import type { ComponentChildren, VNode } from "preact";
import { Chart, colour, timeScale } from "./chart";

export interface Mark {
  panel: string;
  series: string;
  /** The name of a colour. */
  swatch: string;
  size: number;
  value: number;
}

interface Props {
  title: string;
  caption: string;
  controls?: ComponentChildren;
  marks: readonly Mark[];
  sizeTitle: string;
  format(value: number): string;
}

export const variantSwatch = (index: number): string => `variant-${index % 4}`;

export function LinesChart({ title, caption, controls, marks, sizeTitle, format }: Props): VNode {
  const panels = [...new Set(marks.map(({ panel }) => panel))];
  const describe = ({ panel, series, size, value }: Mark): string =>
    `${[panel, series, size].filter(Boolean).join(", ")}: ${format(value)}`;
  return (
    <Chart
      title={title}
      caption={caption}
      controls={controls}
      description={marks.map(describe).join(". ")}
      legend={[...new Map(marks.map(({ series, swatch }) => [series, swatch]))].map(([label, swatch]) => ({
        label,
        swatch,
      }))}
      draw={(width) => {
        const isAcross = width > 210 * panels.length + 60;
        const facet = isAcross ? { fx: "panel" } : { fy: "panel" };
        const line = { ...facet, x: "size", y: "value", z: "series", stroke: ({ swatch }: Mark) => colour(swatch) };
        return {
          height: isAcross ? 320 : 190 * panels.length + 50,
          marginLeft: 60,
          marginTop: 26,
          marginBottom: 42,
          [isAcross ? "fx" : "fy"]: { domain: panels, axis: null, padding: isAcross ? 0.08 : 0.18 },
          x: {
            type: "point",
            domain: [...new Set(marks.map(({ size }) => size))].sort((a, b) => a - b),
            tickFormat: String,
            label: sizeTitle,
            padding: 0.3,
          },
          y: {
            ...timeScale(
              marks.map(({ value }) => value),
              6,
            ),
            tickFormat: format,
          },
          color: { type: "identity" },
          marks: [
            Plot.line(marks, { ...line, strokeWidth: 2, sort: "size" }),
            Plot.dot(marks, { ...line, fill: line.stroke, title: describe }),
            Plot.text(
              panels.map((panel) => ({ panel })),
              { ...facet, text: "panel", frameAnchor: "top-left", dy: -18, className: "row-label" },
            ),
          ],
        };
      }}
    />
  );
}
