// Keeps the screen awake during a benchmark, and notices when the tab is out of sight.

/** Lasts until `signal` aborts. Returns a function that says whether the tab has been hidden since it was last called. */
export function holdAttention(signal: AbortSignal): () => boolean {
  let hidden = document.hidden;
  let lock: WakeLockSentinel | undefined;
  // Browsers drop the lock whenever the tab is hidden, and may refuse it on a low battery.
  const onChange = async (): Promise<void> => {
    hidden ||= document.hidden;
    if (!document.hidden) lock = await navigator.wakeLock?.request("screen").catch(() => undefined);
    if (signal.aborted) await lock?.release();
  };
  document.addEventListener("visibilitychange", onChange, { signal });
  signal.addEventListener("abort", () => lock?.release());
  onChange();
  return () => {
    const was = hidden || document.hidden;
    hidden = document.hidden;
    return was;
  };
}
