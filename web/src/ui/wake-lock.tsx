import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Notice } from "./notice";

/** Keeps the screen awake while it is mounted. Safari allows that only after a tap, so this may ask for one. */
export function WakeLock(): VNode | null {
  const [refusals, setRefusals] = useState(0);
  const [request, setRequest] = useState<() => void>();
  useEffect(() => {
    const mounted = new AbortController();
    const ask = async (): Promise<void> => {
      if (document.hidden || !navigator.wakeLock) return;
      try {
        const lock = await navigator.wakeLock.request("screen");
        if (mounted.signal.aborted) return await lock.release();
        mounted.signal.addEventListener("abort", () => lock.release());
        setRefusals(0);
      } catch {
        setRefusals((count) => count + 1);
      }
    };
    // Browsers drop the lock whenever the tab is hidden.
    document.addEventListener("visibilitychange", ask, { signal: mounted.signal });
    setRequest(() => ask);
    ask();
    return () => mounted.abort();
  }, []);
  if (!refusals) return null;
  return (
    <Notice tone="warn">
      The screen may go to sleep, which would spoil the times.{" "}
      {refusals > 1 ? (
        "This browser will not keep it awake, so touch it now and then."
      ) : (
        <button type="button" onClick={request}>
          Keep it awake
        </button>
      )}
    </Notice>
  );
}
