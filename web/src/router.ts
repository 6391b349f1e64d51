import { useEffect, useState } from "preact/hooks";

export interface Place {
  path: string;
  search: string;
}

const here = (): Place => ({ path: location.pathname, search: location.search });

export function navigate(url: string, { replace = false } = {}): void {
  history[replace ? "replaceState" : "pushState"](null, "", url);
  dispatchEvent(new PopStateEvent("popstate"));
  if (!replace) scrollTo(0, 0);
}

/** Follows the address, and turns clicks on links within the page into changes of it. */
export function usePlace(): Place {
  const [place, setPlace] = useState(here);
  useEffect(() => {
    const listening = new AbortController();
    addEventListener("popstate", () => setPlace(here()), { signal: listening.signal });
    addEventListener("click", followLink, { signal: listening.signal });
    return () => listening.abort();
  }, []);
  return place;
}

function followLink(event: MouseEvent): void {
  const link = (event.target as Element).closest?.("a");
  const plainClick = !(event.button || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey);
  if (!link || !plainClick || link.origin !== location.origin || link.hash || link.hasAttribute("download")) return;
  event.preventDefault();
  navigate(link.href);
}
