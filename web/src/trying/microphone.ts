// Records from the microphone until it is told to stop.
import { useEffect, useState } from "preact/hooks";

interface Microphone {
  isRecording: boolean;
  problem: string | null;
  toggle(): void;
}

const WHY_NOT: Record<string, string> = {
  NotAllowedError: "The microphone was not allowed. Allow it in this site's settings, and try again.",
  // There is no `mediaDevices`.
  TypeError: "Browsers give the microphone only to pages on HTTPS or localhost.",
};

export function useMicrophone(onRecorded: (file: File) => void): Microphone {
  const [recorder, setRecorder] = useState<MediaRecorder | null>(null);
  const [problem, setProblem] = useState<string | null>(null);
  // The browser shows the microphone as in use until its tracks are stopped.
  useEffect(() => () => recorder?.stream.getTracks().map((track) => track.stop()), [recorder]);

  async function start(): Promise<void> {
    setProblem(null);
    const started = new MediaRecorder(await navigator.mediaDevices.getUserMedia({ audio: true }));
    started.ondataavailable = ({ data }) => {
      setRecorder(null);
      onRecorded(new File([data], "From the microphone", { type: data.type }));
    };
    started.start();
    setRecorder(started);
  }

  function toggle(): void {
    if (recorder) recorder.stop();
    else
      start().catch(({ name }) => setProblem(WHY_NOT[name] ?? "No microphone could be started. Choose a recording."));
  }

  return { isRecording: Boolean(recorder), problem, toggle };
}
