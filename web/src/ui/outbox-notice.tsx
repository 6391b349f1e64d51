import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { discardOutbox, isRefusal, type Outbox, onOutboxChange, outbox } from "../browser/outbox";
import { plural } from "../format";
import { Notice } from "./notice";

export function useOutbox(): Outbox {
  const [state, setState] = useState(outbox);
  useEffect(() => onOutboxChange(() => setState(outbox())), []);
  return state;
}

export function OutboxNotice(): VNode | null {
  const { runs, error, durable } = useOutbox();
  if (!runs.length || !error) return null;
  const count = plural(runs.length, "run");
  if (isRefusal(error)) {
    return (
      <Notice tone="bad">
        The server refused {count} kept in this browser. {error.message}{" "}
        <button type="button" onClick={discardOutbox}>
          Discard
        </button>
      </Notice>
    );
  }
  return (
    <Notice tone="warn">
      {count} could not be sent
      {error.status === 401
        ? ", because this browser's token has been revoked. Open a new link to send them. "
        : ", and will be once the server answers. "}
      {durable ? "You can close this tab: they are kept in this browser." : "Keep this tab open: storage is full."}
    </Notice>
  );
}
