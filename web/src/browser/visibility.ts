// Notices when the tab is out of sight.

/** Lasts until `signal` aborts. Returns a function that says whether the tab has been hidden since it was last called. */
export function watchVisibility(signal: AbortSignal): () => boolean {
  let hidden = document.hidden;
  const onChange = (): void => {
    hidden ||= document.hidden;
  };
  document.addEventListener("visibilitychange", onChange, { signal });
  return () => {
    const was = hidden || document.hidden;
    hidden = document.hidden;
    return was;
  };
}
