import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { Notice } from "../src/ui/notice";
import { AnswerView } from "./answer";
import { type Answer, ask, type Model } from "./model";

/** Quicker than this, the figures cannot be read. */
const SHOWN_FOR_MS = 150;

export function Camera({ model }: { model?: Model }): VNode {
  const video = useRef<HTMLVideoElement>(null);
  const [isPlaying, setPlaying] = useState(false);
  const [problem, setProblem] = useState<string | null>(null);
  const [answer, setAnswer] = useState<Answer | null>(null);

  useEffect(() => {
    if (!navigator.mediaDevices) return setProblem("Browsers give the camera only to pages on HTTPS or localhost.");
    const starting = navigator.mediaDevices.getUserMedia({ video: { facingMode: "environment" } });
    starting.then(
      (stream) => video.current && Object.assign(video.current, { srcObject: stream }),
      ({ name }: Error) =>
        setProblem(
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
      while (isOn && isPlaying && model && video.current) {
        const pause = new Promise((resolve) => setTimeout(resolve, SHOWN_FOR_MS));
        const found = await ask(model, video.current);
        if (isOn) setAnswer(found);
        await pause;
        await new Promise(requestAnimationFrame); // which a hidden tab never gives
      }
    })();
    return () => {
      isOn = false;
    };
  }, [model, isPlaying]);

  if (problem) return <Notice tone="bad">{problem}</Notice>;
  return (
    <div class="live">
      <video ref={video} autoPlay playsInline muted aria-label="The camera" onPlaying={() => setPlaying(true)} />
      <AnswerView answer={answer} waiting={isPlaying ? "Waiting for the model…" : "Starting the camera…"} />
    </div>
  );
}
