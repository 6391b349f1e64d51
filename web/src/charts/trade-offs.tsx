import * as Plot from "@observablehq/plot";
import type { VNode } from "preact";
import type { Attempt, Recipe } from "../api/types";
import { formatBytes, formatMs } from "../format";
import { formatRecipe } from "../measure/schedule/recipe";
import { pairTitle, swatchOf } from "../runtimes/table";
import { Chart, colour, timeScale } from "./chart";

const [SMALLEST, LARGEST] = [4, 13];

export function TradeOffsChart({ attempts, winner }: { attempts: readonly Attempt[]; winner: Recipe }): VNode {
  const recipes = attempts.map(({ result }) => result.recipe);
  const points = attempts.flatMap(({ result: { summary, recipe }, counts, change, outcome }) =>
    counts && summary
      ? {
          first: summary.first.value,
          steady: summary.steady.value,
          bytes: summary.gpu_bytes ?? 0,
          label: pairTitle(recipe, recipes),
          swatch: swatchOf(recipe),
          change,
          isDefault: outcome === "defaults",
          isWinner: formatRecipe(recipe) === formatRecipe(winner),
        }
      : [],
  );
  type Point = (typeof points)[number];
  const most = Math.max(1, ...points.map(({ bytes }) => bytes));
  const radius = ({ bytes }: Point): number => Math.max(SMALLEST, LARGEST * Math.sqrt(bytes / most));
  const title = ({ label, change, first, steady, bytes }: Point): string =>
    `${label}, ${change}: ${formatMs(first)}, then ${formatMs(steady)}${bytes ? `, ${formatBytes(bytes)}` : ""}`;
  const place = { x: "first", y: "steady" };
  const labelled = (test: (point: Point) => boolean, text: string, dy: number): Plot.Markish =>
    Plot.text(points.filter(test), {
      ...place,
      text: () => text,
      dy,
      fontWeight: 600,
      stroke: colour("surface"),
      fill: colour("ink"),
    });
  return (
    <Chart
      title="The trade-offs"
      caption="Each dot is one trial of a recipe whose answers matched. Lower left is better, and a dot's area is its GPU memory. Both scales are logarithmic."
      description={points.map(title).join(". ")}
      legend={[...new Map(points.map((point) => [point.swatch, point])).values()]}
      draw={(width) => ({
        height: 340,
        marginLeft: 60,
        marginTop: 28,
        marginBottom: 44,
        inset: 24,
        x: {
          ...timeScale(
            points.map(({ first }) => first),
            width / 90,
          ),
          label: "First result →",
          labelArrow: "none",
        },
        y: {
          ...timeScale(
            points.map(({ steady }) => steady),
            6,
          ),
          label: "↑ Steady time",
          labelArrow: "none",
        },
        r: { type: "identity" },
        color: { type: "identity" },
        marks: [
          Plot.dot(points, {
            ...place,
            r: radius,
            title,
            fill: ({ swatch }: Point) => colour(swatch),
            fillOpacity: ({ isWinner }: Point) => (isWinner ? 1 : 0.3),
            stroke: ({ swatch, isDefault }: Point) => colour(isDefault ? "ink" : swatch),
          }),
          labelled(({ isDefault }) => isDefault, "defaults", -LARGEST - 7),
          labelled(({ isWinner }) => isWinner, "best", LARGEST + 8),
        ],
      })}
    />
  );
}
