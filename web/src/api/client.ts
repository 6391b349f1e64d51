import type { ErrorBody } from "./types";

const TIMEOUT_MS = 20_000;

export class ApiError extends Error {
  /** The HTTP status, or 0 if the server could not be reached. */
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export const get = <Answer>(path: string): Promise<Answer> => request(path, {});

export const post = <Answer>(path: string, body: unknown = {}): Promise<Answer> =>
  request(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });

/** `path` with those of `parameters` that are set. */
export function withQuery(path: string, parameters: Record<string, string | number | null | undefined>): string {
  const set = Object.entries(parameters).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return set.length ? `${path}?${new URLSearchParams(set)}` : path;
}

async function request<Answer>(path: string, options: RequestInit): Promise<Answer> {
  let response: Response;
  let body: unknown;
  try {
    response = await fetch(path, { ...options, signal: AbortSignal.timeout(TIMEOUT_MS) });
    body = await response.json();
  } catch {
    throw new ApiError(0, "The server cannot be reached. Check that tensorlap is still running.");
  }
  if (!response.ok) throw new ApiError(response.status, (body as ErrorBody).error?.message ?? response.statusText);
  return body as Answer;
}
