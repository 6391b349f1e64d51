import type { Revision } from "../../api/types";
import { useFetch } from "../../hooks";

const POLL_MS = 2000;

/** Null until known. A view fetches its runs again when this changes. */
export const useRevision = (): Revision | null => useFetch<Revision>("/api/page/revision", POLL_MS).data;
