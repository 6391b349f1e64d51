import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Message } from "../../../loader/types";
import { LONGEST_TEXT, type ViewProps } from "../asking";
import { Speed, useWriter } from "./writer";

/** Scrolled further up than this, in pixels, the reader is left where they are. */
const FOLLOWED_WITHIN = 80;

export function Chat({ model, isPaused }: ViewProps & { isPaused?: boolean }): VNode {
  const { writing, write, stop, clear } = useWriter(model, isPaused);
  const [earlier, setEarlier] = useState<Message[]>([]);
  const [typed, setTyped] = useState("");
  const log = useRef<HTMLDivElement>(null);
  const messages = writing ? [...earlier, { role: "assistant", content: writing.text }] : earlier;
  const maySend = Boolean(model && typed.trim()) && !writing?.isBusy && !isPaused;

  useEffect(() => {
    const { scrollHeight = 0, scrollTop = 0, clientHeight = 0 } = log.current ?? {};
    if (!writing?.tokens || scrollHeight - scrollTop - clientHeight < FOLLOWED_WITHIN)
      log.current?.scrollTo(0, scrollHeight);
  }, [writing]);

  function send(event: Event): void {
    event.preventDefault();
    if (!maySend) return;
    const chat = [...messages, { role: "user", content: typed.trim() }];
    setEarlier(chat);
    setTyped("");
    write(chat, { truncate: true });
  }

  function startAgain(): void {
    clear();
    setEarlier([]);
  }

  return (
    <>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it */}
      <div class="chat" ref={log} role="log" aria-label="The chat" aria-busy={writing?.isBusy} tabIndex={0}>
        {!messages.length && <p class="quiet waiting">Ask it anything. A small model often makes things up.</p>}
        {messages.map(({ role, content }, place) => (
          <p key={place} class={`written ${role}`} dir="auto">
            {content || "…"}
          </p>
        ))}
      </div>
      {writing && <Speed writing={writing} />}
      <form class="composer" onSubmit={send}>
        <textarea
          aria-label="Your message"
          rows={2}
          maxLength={LONGEST_TEXT}
          placeholder="Type a message…"
          value={typed}
          onInput={({ currentTarget }) => setTyped(currentTarget.value)}
          onKeyDown={(event) => event.key === "Enter" && !event.shiftKey && !event.isComposing && send(event)}
        />
        <p class="actions">
          {writing?.isBusy ? (
            <button key="stop" type="button" onClick={stop}>
              Stop
            </button>
          ) : (
            <button key="send" type="submit" class="primary" disabled={!maySend}>
              Send
            </button>
          )}
          <button type="button" disabled={!messages.length} onClick={startAgain}>
            New chat
          </button>
        </p>
      </form>
    </>
  );
}
