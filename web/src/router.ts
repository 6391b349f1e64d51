import { useLayoutEffect, useState } from "preact/hooks";

export interface Place {
  path: string;
  search: string;
}

const here = (): Place => ({ path: location.pathname, search: location.search });

export function navigate(url: string, { replace = false, scroll = true } = {}): void {
  history[replace ? "replaceState" : "pushState"](null, "", url);
  dispatchEvent(new PopStateEvent("popstate"));
  if (scroll && !replace) scrollTo(0, 0);
}

/**
 * Follows the address, and turns clicks on links within the page into changes of it. While `isHeld`, it stays put,
 * and the browser asks before it reloads or leaves.
 */
export function usePlace(isHeld: boolean): Place {
  const [place, setPlace] = useState(here);
  useLayoutEffect(() => {
    const [listening, held] = [new AbortController(), location.href];
    const onMove = (): void => (isHeld ? history.pushState(null, "", held) : setPlace(here()));
    const onClick = (event: MouseEvent): void => {
      const link = linkWithinPage(event);
      if (link) event.preventDefault();
      if (link && !isHeld) navigate(link.href);
    };
    addEventListener("popstate", onMove, { signal: listening.signal });
    addEventListener("click", onClick, { signal: listening.signal });
    if (isHeld) addEventListener("beforeunload", (event) => event.preventDefault(), { signal: listening.signal });
    return () => listening.abort();
  }, [isHeld]);
  return place;
}

function linkWithinPage(event: MouseEvent): HTMLAnchorElement | null {
  const link = (event.target as Element).closest?.("a");
  const plainClick = !(event.button || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey);
  return link && plainClick && link.origin === location.origin && !link.hash && !link.hasAttribute("download")
    ? link
    : null;
}
