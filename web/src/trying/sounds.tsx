// For a model that takes a sound: a recording that is dropped or chosen, or the microphone.
import type { VNode } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { writes } from "../../loader/description";
import type { Scored, Written } from "../../loader/types";
import { formatMs } from "../format";
import { type Picked, useDropping } from "../ui/dropping";
import { FileInput } from "../ui/file-input";
import { Notice } from "../ui/notice";
import { useReply, type ViewProps } from "./asking";
import { useMicrophone } from "./microphone";
import { Classes, ReplyView } from "./reply";
import { useWriter } from "./writing/writer";

type Props = ViewProps & { isPaused?: boolean };

const LISTENING = "Listening…";
const NO_WORDS = "It heard no words.";

export function Sounds(props: Props): VNode {
  const [file, setFile] = useState<File | null>(null);
  const { isRecording, problem, toggle } = useMicrophone(setFile);
  const take = ([first]: Picked[]): void => setFile(first?.file ?? file);
  const { isOver, handlers } = useDropping(take);
  const address = useMemo(() => (file ? URL.createObjectURL(file) : ""), [file]);
  useEffect(() => () => URL.revokeObjectURL(address), [address]);
  const Answer = writes(props.description.task) ? Transcription : OnePass;
  return (
    <section class={`stack ${isOver ? "over" : ""}`} aria-label="Sounds" {...handlers}>
      <div class={`sources ${file ? "" : "empty"}`}>
        <h2>Drop a recording here</h2>
        <p class="actions">
          <label class="button primary">
            Choose a recording
            <FileInput accept="audio/*,video/*" onPicked={take} />
          </label>
          <button type="button" onClick={toggle}>
            {isRecording ? "Stop recording" : "Use the microphone"}
          </button>
        </p>
      </div>
      {problem && <Notice tone="bad">{problem}</Notice>}
      {file && (
        <div class="answer">
          <h3>{file.name}</h3>
          {/* biome-ignore lint/a11y/useMediaCaption: its transcript follows */}
          <audio controls src={address} />
          <div class="result" aria-live="polite">
            <Answer key={address} {...props} file={file} />
          </div>
        </div>
      )}
    </section>
  );
}

function Transcription({ model, isPaused, file }: Props & { file: File }): VNode {
  const { writing, write, stop } = useWriter(model, isPaused);
  useEffect(() => void (model && write(file)), [model]);
  if (writing?.problem) return <Notice tone="bad">{writing.problem}</Notice>;
  const { text = "", ms = 0, isBusy = true, isStopped = false } = writing ?? {};
  return (
    <div class="answer" aria-busy={isBusy}>
      <p class={text ? "written" : "quiet"} dir="auto">
        {text.trim() || (isBusy ? LISTENING : !isStopped && NO_WORDS)}
      </p>
      {isBusy ? (
        <p>
          <button type="button" onClick={stop}>
            Stop
          </button>
        </p>
      ) : (
        <p class="quiet took">{isStopped ? "Stopped" : text && `Answered in ${formatMs(ms)}`}</p>
      )}
    </div>
  );
}

function OnePass({ model, file }: Props & { file: File }): VNode {
  const reply = useReply(model, (own) => own.answer(file) as Promise<Scored[] | Written>, [file]);
  return (
    <ReplyView reply={reply} waiting={LISTENING}>
      {(found) => (Array.isArray(found) ? <Classes scored={found} /> : <p class="written">{found.text || NO_WORDS}</p>)}
    </ReplyView>
  );
}
