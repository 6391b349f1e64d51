// One photo with its answer.
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { withoutOrientation } from "../../runtime/pictures/orientation";
import { ask, foundIn, likeness, type Reply } from "./asking";
import type { Size } from "./overlays";
import { Caption, Overlay } from "./picture-answer";
import { Bars, ReplyView, WAITING } from "./reply";

const [MOST_BYTES, LONGEST_SIDE] = [100e6, 1200];

export interface Photo {
  id: number;
  file: File;
  /** Its latest answer. */
  value?: unknown;
}

interface Props {
  photo: Photo;
  task: string | undefined;
  /** Null while there is no model. */
  answer: ((picture: unknown) => Promise<unknown>) | null;
  /** For a model that gives vectors: the photo that the others are held to. */
  first: Photo;
}

export function PhotoView({ photo, task, answer, first }: Props): VNode {
  const { file } = photo;
  const canvas = useRef<HTMLCanvasElement>(null);
  const [size, setSize] = useState<Size | "unreadable" | null>(null);
  const [reply, setReply] = useState<Reply<unknown> | null>(null);
  useEffect(() => void draw(file, canvas.current as HTMLCanvasElement).then(setSize, () => setSize("unreadable")), []);
  useEffect(() => {
    if (!answer || file.size > MOST_BYTES) return;
    let isCurrent = true;
    ask(async () => isCurrent && answer(file)).then((found) => {
      if (!isCurrent) return;
      photo.value = foundIn(found);
      setReply(found);
    });
    return () => {
      isCurrent = false;
    };
  }, [answer]);

  const problem = "This browser cannot read it as a photo. Choose a JPEG or PNG of up to 100 MB.";
  const caption = (value: unknown): VNode => {
    if (task !== "feature-extraction" || !first.value) return <Caption task={task} value={value} />;
    if (photo === first) return <p>Add more photos, to see how like this one they are.</p>;
    const score = likeness(value as Float32Array, first.value as Float32Array);
    return <Bars scored={[{ label: `Likeness to ${first.file.name}`, score }]} areShares={false} />;
  };
  return (
    <li>
      {size !== "unreadable" && (
        <div class="scene">
          <div style={size ? { "--shape": size.width / size.height } : {}}>
            <canvas ref={canvas} role="img" aria-label={file.name} />
            {size && <Overlay task={task} value={foundIn(reply)} size={size} />}
          </div>
        </div>
      )}
      <h3 title={file.name}>{file.name}</h3>
      <ReplyView reply={size === "unreadable" ? { problem } : reply} waiting={WAITING}>
        {caption}
      </ReplyView>
    </li>
  );
}

/** Upright, as the model gets it. An <img> would show a turned WebP on its side, under boxes that are not. */
async function draw(file: File, canvas: HTMLCanvasElement): Promise<Size> {
  if (file.size > MOST_BYTES) throw Error("It is too large");
  const { file: stored = file, orientation = 1 } = (await withoutOrientation(file)) ?? {};
  const bitmap = await createImageBitmap(stored);
  const [width, height] = orientation > 4 ? [bitmap.height, bitmap.width] : [bitmap.width, bitmap.height];
  const zoom = Math.min(LONGEST_SIDE / Math.max(width, height), 1);
  Object.assign(canvas, { width: Math.ceil(width * zoom), height: Math.ceil(height * zoom) });
  const context = canvas.getContext("2d") as CanvasRenderingContext2D;
  const mirror = (orientations: number[]): number => (orientations.includes(orientation) ? -zoom : zoom);
  context.setTransform(mirror([2, 3, 6, 7]), 0, 0, mirror([3, 4, 7, 8]), canvas.width / 2, canvas.height / 2);
  if (orientation > 4) context.transform(0, 1, 1, 0, 0, 0);
  context.imageSmoothingQuality = "high";
  context.drawImage(bitmap, -bitmap.width / 2, -bitmap.height / 2);
  bitmap.close();
  return { width, height };
}
