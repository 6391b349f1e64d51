// For a model that takes a picture: any number of photos, or the camera.
import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { type Picked, pickedIn, useDropping } from "../ui/dropping";
import { lazy } from "../ui/lazy";
import { Notice } from "../ui/notice";
import { taskOf, type ViewProps } from "./asking";
import { plainAnswer } from "./outputs";
import { type Photo, PhotoView } from "./photo";
import { isDrawnOn } from "./picture-answer";

const MOST_PHOTOS = 60;
/** How strongly each kind of map covers its picture at first. */
const STRENGTHS: Record<string, number> = { "image-segmentation": 0.55, "depth-estimation": 0.9 };

const Camera = lazy(async () => (await import("./camera")).Camera);

let photosAdded = 0;

export function Photos({ model, description, isPaused }: ViewProps & { isPaused?: boolean }): VNode {
  const task = taskOf(description)?.name;
  const [photos, setPhotos] = useState<Photo[]>([]);
  const [isFilming, setFilming] = useState(false);
  const [problem, setProblem] = useState<string | null>(null);
  const film = (isOn: boolean, why: string | null): void => {
    setFilming(isOn);
    setProblem(why);
  };
  const [strength, setStrength] = useState(STRENGTHS[task ?? ""]);
  const answer = useMemo(
    () => (model ? (picture: unknown) => plainAnswer(model, description, picture) : null),
    [model],
  );
  const add = (picked: Picked[]): void => {
    const added = picked.map(({ file }) => ({ id: photosAdded++, file }));
    // Vectors are held to the first photo's, which so stays in front.
    setPhotos((task === "feature-extraction" ? [...photos, ...added] : [...added, ...photos]).slice(0, MOST_PHOTOS));
  };
  const { isOver, handlers } = useDropping(add);
  const isEmpty = !photos.length && !isFilming;
  return (
    <section
      class={`stack ${isOver ? "over" : ""} ${isDrawnOn(task) ? "drawn-on" : ""}`}
      style={{ "--strength": strength ?? 1 }}
      aria-label="Photos"
      {...handlers}
    >
      <div class={`sources ${isEmpty ? "empty" : ""}`}>
        <h2>Drop photos here</h2>
        <p class="actions">
          {strength !== undefined && !isEmpty && (
            <label class="inline quiet">
              Overlay
              <input
                type="range"
                max={1}
                step={0.05}
                value={strength}
                onInput={({ currentTarget }) => setStrength(currentTarget.valueAsNumber)}
              />
            </label>
          )}
          <label class="button primary">
            Choose photos
            <input
              type="file"
              accept="image/*"
              multiple
              onChange={({ currentTarget }) => {
                add(pickedIn(currentTarget.files));
                currentTarget.value = "";
              }}
            />
          </label>
          <button type="button" onClick={() => film(!isFilming, null)}>
            {isFilming ? "Stop the camera" : "Use the camera"}
          </button>
        </p>
      </div>
      {problem && <Notice tone="bad">{problem}</Notice>}
      {isFilming && <Camera task={task} answer={isPaused ? null : answer} onEnd={(why) => film(false, why)} />}
      {photos.length > 0 && (
        <ul class="photos">
          {photos.map((photo) => (
            <PhotoView key={photo.id} {...{ photo, task, answer }} first={photos[0] as Photo} />
          ))}
        </ul>
      )}
    </section>
  );
}
