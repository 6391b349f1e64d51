import type { ErrorBody } from "./types";

const TIMEOUT_MS = 20_000;
export const RETRY_MS = 2000;

export class ApiError extends Error {
  /** The HTTP status, or 0 if the server could not be reached. */
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }

  /** The network, a proxy or the server is away or busy, so asking again may help. */
  get mayPass(): boolean {
    return [0, 429, 502, 503, 504].includes(this.status);
  }
}

export const get = <Answer>(path: string): Promise<Answer> => request(path, {});

export const post = <Answer>(path: string, body: unknown = {}): Promise<Answer> =>
  request(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });

export const remove = (path: string): Promise<void> => request(path, { method: "DELETE" });

/** Asks until the server answers or refuses, and calls `onWait` before each further try. */
export async function persistently<Answer>(
  ask: () => Promise<Answer>,
  signal: AbortSignal,
  onWait: () => void,
): Promise<Answer> {
  while (true) {
    signal.throwIfAborted();
    try {
      return await ask();
    } catch (error) {
      if (!(error as ApiError).mayPass) throw error;
    }
    onWait();
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

/** The server moves the token into a cookie, which no script can read. */
export const signIn = (token: string): Promise<void> =>
  /^[!-~]+$/.test(token.trim())
    ? request("/api/page/session", { method: "POST", headers: { Authorization: `Bearer ${token.trim()}` } })
    : Promise.reject(new ApiError(401, "That is not a token. Copy it again."));

/** fetch() tells nothing of an upload's progress. */
export function upload<Answer>(
  path: string,
  body: Blob | FormData,
  signal: AbortSignal,
  onProgress: (share: number) => void,
): Promise<Answer> {
  return new Promise((resolve, reject) => {
    const sending = new XMLHttpRequest();
    sending.open("POST", path);
    sending.responseType = "json";
    if (body instanceof Blob) sending.setRequestHeader("Content-Type", "application/octet-stream");
    sending.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
    sending.onload = () =>
      sending.status < 300 ? resolve(sending.response) : reject(refusal(sending.status, sending.response));
    sending.onerror = () =>
      reject(new ApiError(0, "The file could not be sent. Check the network, and choose it again."));
    sending.onabort = () => reject(signal.reason);
    signal.addEventListener("abort", () => sending.abort());
    sending.send(body);
  });
}

/** A proxy's own errors are not JSON. */
const refusal = (status: number, body: ErrorBody | null): ApiError =>
  new ApiError(status, body?.error?.message ?? `The server answered ${status}. Try again later.`);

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
    body =
      response.status === 204
        ? null
        : await response.json().catch((error) => (response.ok ? Promise.reject(error) : null));
  } catch {
    throw new ApiError(0, "The server cannot be reached. Check the network, and that tensorlap is still running.");
  }
  if (!response.ok) throw refusal(response.status, body as ErrorBody | null);
  return body as Answer;
}
