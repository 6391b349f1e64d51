import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { ask, foundIn, type Reply } from "./asking";
import { Caption, Overlay } from "./picture-answer";
import { ReplyView, WAITING } from "./reply";

/** Quicker than this, the figures cannot be read. */
const SHOWN_FOR_MS = 150;

interface Props {
  task: string | undefined;
  /** Null while there is no model. */
  answer: ((picture: unknown) => Promise<unknown>) | null;
  /** The camera did not start, or has stopped. */
  onEnd(problem: string): void;
}

export function Camera({ task, answer, onEnd }: Props): VNode {
  const video = useRef<HTMLVideoElement>(null);
  const [isPlaying, setPlaying] = useState(false);
  const [reply, setReply] = useState<Reply<unknown> | null>(null);

  useEffect(() => {
    if (!navigator.mediaDevices) return onEnd("Browsers give the camera only to pages on HTTPS or localhost.");
    const starting = navigator.mediaDevices.getUserMedia({ video: { facingMode: "environment" } });
    starting.then(
      (stream) => {
        if (video.current) video.current.srcObject = stream;
        for (const track of stream.getTracks()) {
          track.onended = () => onEnd("The camera has stopped. Check that it is connected and allowed, and try again.");
        }
      },
      ({ name }: Error) =>
        onEnd(
          name === "NotAllowedError"
            ? "The camera was not allowed. Allow it in this site's settings, and try again."
            : "No camera could be started. Close any other app that uses it, or choose photos.",
        ),
    );
    return () => void starting.then((stream) => stream.getTracks().map((track) => track.stop()), Boolean);
  }, []);

  useEffect(() => {
    let isOn = true;
    (async () => {
      while (isOn && isPlaying && answer && video.current) {
        const pause = new Promise((resolve) => setTimeout(resolve, SHOWN_FOR_MS));
        const found = await ask(async () => isOn && answer(video.current));
        if (isOn) setReply(found);
        await pause;
        await new Promise(requestAnimationFrame); // which a hidden tab never gives
      }
    })();
    return () => {
      isOn = false;
    };
  }, [answer, isPlaying]);

  const size = { width: video.current?.videoWidth || 4, height: video.current?.videoHeight || 3 };
  return (
    <div class="live">
      <div class="scene">
        <div style={{ "--shape": size.width / size.height }}>
          <video ref={video} autoPlay playsInline muted aria-label="The camera" onPlaying={() => setPlaying(true)} />
          <Overlay task={task} value={foundIn(reply)} size={size} />
        </div>
      </div>
      <ReplyView reply={reply} waiting={isPlaying ? WAITING : "Starting the camera…"}>
        {(value) => <Caption task={task} value={value} />}
      </ReplyView>
    </div>
  );
}
