// A profile as nested boxes, each as large as its time. Whatever is too small to read opens with a click.
import { type HierarchyRectangularNode, hierarchy, treemap, treemapSquarify } from "d3-hierarchy";
import type { VNode } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Breakdown, Profile } from "../api/types";
import { formatMs, formatPercent, formatShapes } from "../format";
import { type Group, nest, together } from "./nesting";

const [HEADER, LETTER_WIDTH, LEAST_LABEL_WIDTH] = [18, 7, 56];
/** The slowest of a group's members are drawn, and the rest share one box. */
const [PIXELS_PER_MEMBER, FEWEST_MEMBERS] = [5000, 12];

const LEAST_OPEN_AREA = 24_000;
const WIDTH_PER_HEIGHT = 2.2;

type Box = HierarchyRectangularNode<Group>;

export function Treemap({ profile, breakdown }: { profile: Profile; breakdown: Breakdown }): VNode {
  const { places, step_ms: times } = breakdown;
  const whole = useMemo(() => nest(profile, times), [profile]);
  const [trail, setTrail] = useState<Group[]>([]);
  const [holder, width] = useWidth();
  const height = width < 600 ? 380 : 440;
  const boxes = width ? layOut(trail.at(-1) ?? whole, width, height) : [];
  const describe = ({ name, ms, step }: Group): string =>
    `${name}: ${formatMs(ms)}, ${formatPercent(ms / (whole.ms || 1))}` +
    (step ? `, ${places[step.place]}\n${step.node}\n${formatShapes(step.inputs)} → ${formatShapes(step.outputs)}` : "");
  const open = (box: Box): void => {
    const top = box.ancestors().at(-2)?.data;
    if (top?.members.length) setTrail([...trail, top]);
  };
  return (
    <div class="treemap">
      <div class="heading">
        <p class="trail quiet">
          {trail.length === 0 && "Each box is as large as its time. Click one to look inside."}
          {[whole, ...trail].slice(0, -1).map((group, depth) => (
            <button key={depth} type="button" onClick={() => setTrail(trail.slice(0, depth))}>
              {group.name}
            </button>
          ))}
          {trail.slice(-1).map(describe)}
        </p>
        <ul class="legend">
          {[...new Set(profile.steps.map(({ place }) => place))].sort().map((place) => (
            <li key={place}>
              <span class={`swatch on-${place}`} />
              {places[place]}
            </li>
          ))}
        </ul>
      </div>
      <div ref={holder}>
        <svg width={width} height={height} role="img" aria-label="Time by layer. The table below has the same figures.">
          {boxes.map((box) => {
            const [wide, high] = [box.x1 - box.x0, box.y1 - box.y0];
            const { name, ms, place } = box.data;
            const lines = box.children ? (hasHeader(box) ? [name] : []) : [name, formatMs(ms)];
            const fitted = wide < LEAST_LABEL_WIDTH ? [] : lines.slice(0, Math.floor((high - 2) / 15));
            return (
              // biome-ignore lint/a11y/noStaticElementInteractions: the table is the way in for a keyboard
              <g
                key={box
                  .ancestors()
                  .map(({ x0, y0 }) => [x0, y0])
                  .join()}
                transform={`translate(${box.x0},${box.y0})`}
                onClick={() => open(box)}
              >
                <title>{describe(box.data)}</title>
                <rect width={wide} height={high} rx={2} class={box.children ? "group" : `on-${place}`} />
                {fitted.map((line, at) => (
                  <text key={line} x={4} y={13 + 15 * at} class={at ? "figure" : ""}>
                    {shortened(line, Math.floor((wide - 7) / LETTER_WIDTH))}
                  </text>
                ))}
              </g>
            );
          })}
        </svg>
      </div>
    </div>
  );
}

function useWidth() {
  const holder = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(0);
  useEffect(() => {
    const observer = new ResizeObserver(() => setWidth(holder.current?.clientWidth ?? 0));
    if (holder.current) observer.observe(holder.current);
    return () => observer.disconnect();
  }, []);
  return [holder, width] as const;
}

function layOut(shown: Group, width: number, height: number): Box[] {
  const membersOf = (group: Group): Group[] => {
    const area = (width * height * group.ms) / (shown.ms || 1);
    if (group !== shown && (group.isRest || area < LEAST_OPEN_AREA)) return [];
    const sorted = [...group.members].sort((a, b) => b.ms - a.ms);
    const room = Math.max(group === shown ? FEWEST_MEMBERS : 2, Math.floor(area / PIXELS_PER_MEMBER));
    const rest = sorted.slice(room);
    if (rest.length < 2) return sorted;
    return [...sorted.slice(0, room), { ...together(`${rest.length} more`, rest), isRest: true }];
  };
  const root = hierarchy(shown, membersOf);
  for (const node of root.descendants()) Object.assign(node, { value: node.data.ms });
  const laid = treemap<Group>()
    .tile(wideTiles)
    .size([width, height])
    .paddingInner(2)
    .paddingOuter((box) => (box.depth ? 2 : 0))
    .paddingTop((box) => (box.depth ? (hasHeader(box) ? HEADER : 2) : 0))
    .round(true)(root);
  return laid.descendants().slice(1);
}

/** Squares in a narrowed frame, stretched back: a name needs width more than height. */
function wideTiles(parent: Box, x0: number, y0: number, x1: number, y1: number): void {
  treemapSquarify.ratio(1)(parent, x0 / WIDTH_PER_HEIGHT, y0, x1 / WIDTH_PER_HEIGHT, y1);
  for (const box of parent.children ?? []) [box.x0, box.x1] = [box.x0 * WIDTH_PER_HEIGHT, box.x1 * WIDTH_PER_HEIGHT];
}

const hasHeader = ({ x0, x1, y0, y1 }: Box): boolean => x1 - x0 >= LEAST_LABEL_WIDTH && y1 - y0 >= 2 * HEADER;

/** Layers' names differ at both ends more than in the middle. */
const shortened = (text: string, room: number): string =>
  text.length <= room ? text : `${text.slice(0, Math.ceil((room - 1) / 2))}…${text.slice(-Math.floor((room - 1) / 2))}`;
