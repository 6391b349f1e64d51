// For a model that takes a picture: any number of photos, or the camera.
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { AnswerView } from "./answer";
import { Camera } from "./camera";
import { type Answer, ask, type Model } from "./model";

const [MOST_PHOTOS, MOST_BYTES] = [60, 100e6];

interface Photo {
  file: File;
  url: string;
}

export function Photos({ model, isPaused }: { model?: Model; isPaused: boolean }): VNode {
  const [photos, setPhotos] = useState<Photo[]>([]);
  const [isFilming, setFilming] = useState(false);
  const [isOver, setOver] = useState(false);
  const add = (files: FileList | null | undefined): void => {
    const added = [...(files ?? [])].slice(0, MOST_PHOTOS).map((file) => ({ file, url: URL.createObjectURL(file) }));
    const all = [...added, ...photos];
    for (const { url } of all.slice(MOST_PHOTOS)) URL.revokeObjectURL(url);
    setPhotos(all.slice(0, MOST_PHOTOS));
  };
  return (
    <section
      class={`card stack ${isOver ? "over" : ""}`}
      aria-label="Try it"
      onDragOver={(event) => {
        event.preventDefault();
        setOver(true);
      }}
      onDragLeave={() => setOver(false)}
      onDrop={(event) => {
        event.preventDefault();
        setOver(false);
        add(event.dataTransfer?.files);
      }}
    >
      <div class={`sources ${photos.length || isFilming ? "" : "empty"}`}>
        <h2>Drop photos here</h2>
        <p class="actions">
          <label class="button primary">
            Choose photos
            <input
              type="file"
              accept="image/*"
              multiple
              onChange={({ currentTarget }) => {
                add(currentTarget.files);
                currentTarget.value = "";
              }}
            />
          </label>
          <button type="button" onClick={() => setFilming(!isFilming)}>
            {isFilming ? "Stop the camera" : "Use the camera"}
          </button>
        </p>
      </div>
      {isFilming && <Camera model={isPaused ? undefined : model} />}
      {photos.length > 0 && (
        <ul class="photos">
          {photos.map((photo) => (
            <PhotoView key={photo.url} photo={photo} model={model} />
          ))}
        </ul>
      )}
    </section>
  );
}

/** Photos wait their turn here, so that each one's time is its own. */
let queue: Promise<unknown> = Promise.resolve();

function PhotoView({ photo: { file, url }, model }: { photo: Photo; model?: Model }): VNode {
  const [answer, setAnswer] = useState<Answer | null>(null);
  const [isBroken, setBroken] = useState(file.size > MOST_BYTES);
  useEffect(() => {
    if (model && !isBroken) queue = queue.then(() => ask(model, file)).then(setAnswer);
  }, [model]);
  const problem = "This browser cannot read it as a photo. Choose a JPEG or PNG of up to 100 MB.";
  return (
    <li>
      {!isBroken && <img src={url} alt="" onError={() => setBroken(true)} />}
      <h3 title={file.name}>{file.name}</h3>
      <AnswerView answer={isBroken ? { problem } : answer} waiting="Waiting for the model…" />
    </li>
  );
}
