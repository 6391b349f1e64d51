import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { type Point, type Stroke, trace } from "./rasterise";

const PIXELS = 840;

interface Props {
  strokes: readonly Stroke[];
  onChange(update: (strokes: readonly Stroke[]) => readonly Stroke[]): void;
}

export function Pad({ strokes, onChange }: Props): VNode {
  const canvas = useRef<HTMLCanvasElement>(null);
  useEffect(() => {
    const context = canvas.current?.getContext("2d");
    if (!context) return;
    context.clearRect(0, 0, PIXELS, PIXELS);
    Object.assign(context, { lineWidth: PIXELS / 36, strokeStyle: getComputedStyle(context.canvas).color });
    trace(context, strokes, ([x, y]) => [x * PIXELS, y * PIXELS]);
  }, [strokes]);

  const pointOf = (event: PointerEvent): Point => {
    const { left, top, width, height } = (canvas.current as HTMLCanvasElement).getBoundingClientRect();
    return [(event.clientX - left) / width, (event.clientY - top) / height];
  };
  return (
    <div class="pad">
      <canvas
        ref={canvas}
        width={PIXELS}
        height={PIXELS}
        role="img"
        aria-label="Drawing area"
        onPointerDown={(event) => {
          if (!event.isPrimary || event.button) return;
          event.currentTarget.setPointerCapture(event.pointerId);
          onChange((before) => [...before, [pointOf(event)]]);
        }}
        onPointerMove={(event) => {
          if (!event.currentTarget.hasPointerCapture(event.pointerId) || !event.isPrimary) return;
          onChange((before) => [...before.slice(0, -1), [...(before.at(-1) ?? []), pointOf(event)]]);
        }}
      />
      {!strokes.length && <span class="quiet">Draw here</span>}
    </div>
  );
}
