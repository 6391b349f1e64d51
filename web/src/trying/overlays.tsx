// What is drawn over a photo or the camera: boxes, masks or a depth map. Each has its words, for beside the picture.
import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { Depth, Detection, Plane, Segment } from "../../loader/types";
import { formatPercent } from "../format";
import { colourOf, levelsOf } from "./colours";
import { showScore } from "./figures";

/** A map is drawn with no more pixels than this on a side. */
const LONGEST_SIDE = 900;
/** From the lowest depth to the highest. */
const SHADES = ["#10083a", "#71207f", "#dd4a68", "#fca35d", "#fcfdbf"].map(levelsOf);
/** A class with less of the picture is drawn, but not listed. */
const SMALLEST_LISTED = 0.005;

export interface Size {
  width: number;
  height: number;
}

interface Props {
  task: string | undefined;
  value: unknown;
}

export function Overlay({ task, value, size }: Props & { size: Size }): VNode | null {
  if (!value) return null;
  if (task === "object-detection") return <Boxes boxes={value as Detection[]} size={size} />;
  if (task === "image-segmentation") {
    const segments = (value as Segment[]).map(({ label, mask }) => ({ mask, levels: levelsOf(colourOf(label)) }));
    const levelsAt = (pixel: number): number[] => segments.find(({ mask }) => mask.data[pixel])?.levels ?? [];
    return <Painted value={value} size={segments[0]?.mask ?? size} levelsAt={levelsAt} />;
  }
  if (task !== "depth-estimation") return null;
  const { depth } = value as Depth;
  return <Painted value={value} size={depth} levelsAt={(pixel) => shadeOf((depth.data[pixel] as number) / 256)} />;
}

export function Caption({ task, value }: Props): VNode {
  if (task === "object-detection") {
    const labels = (value as Detection[]).map(({ label }) => label);
    const countOf = (label: string): string => `×${labels.filter((each) => each === label).length}`;
    if (!labels.length) return <p>Nothing was found.</p>;
    return <Key entries={[...new Set(labels)].map((label) => [label, countOf(label)])} />;
  }
  if (task === "image-segmentation") {
    const shares = (value as Segment[]).map(({ label, mask }): [string, number] => [label, coverOf(mask)]);
    const listed = shares.filter(([, share]) => share >= SMALLEST_LISTED).sort((a, b) => b[1] - a[1]);
    return <Key entries={listed.map(([label, share]) => [label, formatPercent(share)])} />;
  }
  const { data } = (value as Depth).predicted_depth;
  return (
    <p class="scale">
      {showScore(data.reduce((a, b) => Math.min(a, b)))}
      <span
        class="shades"
        style={{ background: `linear-gradient(90deg, ${SHADES.map((levels) => `rgb(${levels})`)})` }}
      />
      {showScore(data.reduce((a, b) => Math.max(a, b)))}
    </p>
  );
}

const coverOf = ({ data }: Plane<Uint8Array>): number => data.reduce((sum, each) => sum + each, 0) / 255 / data.length;

export function Key({ entries }: { entries: [label: string, figure: string][] }): VNode {
  return (
    <ul class="key">
      {entries.map(([label, figure]) => (
        <li key={label} style={{ "--mark": colourOf(label) }}>
          {label} <small>{figure}</small>
        </li>
      ))}
    </ul>
  );
}

function Boxes({ boxes, size: { width, height } }: { boxes: Detection[]; size: Size }): VNode {
  const share = (pixels: number, side: number): string => `${100 * Math.min(Math.max(pixels / side, 0), 1)}%`;
  return (
    <ul class="boxes" aria-label="What was found">
      {boxes.toReversed().map(({ label, score, box }, place) => (
        <li
          key={place}
          class={box.xmin > 0.7 * width ? "at-right" : ""}
          style={{
            "--mark": colourOf(label),
            left: share(box.xmin, width),
            top: share(box.ymin, height),
            right: share(width - box.xmax, width),
            bottom: share(height - box.ymax, height),
          }}
        >
          <span>
            {label} {formatPercent(score)}
          </span>
        </li>
      ))}
    </ul>
  );
}

function Painted({ value, size, levelsAt }: { value: unknown; size: Size; levelsAt(pixel: number): number[] }): VNode {
  const canvas = useRef<HTMLCanvasElement>(null);
  const step = Math.ceil(Math.max(size.width, size.height) / LONGEST_SIDE);
  const [width, height] = [Math.ceil(size.width / step), Math.ceil(size.height / step)];
  useEffect(() => {
    const image = new ImageData(width, height);
    image.data.fill(255);
    for (let y = 0; y < height; y++) {
      for (let x = 0; x < width; x++) image.data.set(levelsAt(step * (y * size.width + x)), 4 * (y * width + x));
    }
    canvas.current?.getContext("2d")?.putImageData(image, 0, 0);
  }, [value]);
  return <canvas ref={canvas} class="painted" width={width} height={height} />;
}

function shadeOf(share: number): number[] {
  const place = share * (SHADES.length - 1);
  const [below, above] = [SHADES[Math.floor(place)], SHADES[Math.floor(place) + 1]] as [number[], number[]];
  return below.map((level, colour) => level + ((above[colour] as number) - level) * (place % 1));
}
