// What a page and its model's worker say to each other. Either may ask, and the other replies under the same number.
import { type ErrorCode, messageOf, TensorlapError } from "../../runtime/errors";

interface Port {
  postMessage(message: unknown, transfer: Transferable[]): void;
  onmessage: ((event: MessageEvent) => void) | null;
}

type Message = { id: number } & (
  | { method: string; argument: unknown }
  | { value: unknown }
  | { code: ErrorCode | undefined; message: string }
);

// biome-ignore lint/suspicious/noExplicitAny: each side declares its own methods.
export type Methods = Record<string, (argument: any) => unknown>;

export interface Peer<Theirs extends Methods> {
  ask<Name extends keyof Theirs>(
    method: Name,
    argument: Parameters<Theirs[Name]>[0],
    transfer?: Transferable[],
  ): Promise<Awaited<ReturnType<Theirs[Name]>>>;
  /** Rejects every question, now and from now on. */
  fail(error: Error): void;
}

/** `transferredWith` gives what a reply hands over. */
export function connect<Theirs extends Methods>(
  port: Port,
  own: Methods,
  transferredWith: (value: unknown) => Transferable[] = () => [],
): Peer<Theirs> {
  const waiting = new Map<number, [resolve: (value: never) => void, reject: (error: Error) => void]>();
  let asked = 0;
  let failure: Error | undefined;

  port.onmessage = async ({ data }: MessageEvent<Message>) => {
    const { id } = data;
    if ("method" in data) {
      try {
        const value = await own[data.method]?.(data.argument);
        port.postMessage({ id, value }, transferredWith(value));
      } catch (error) {
        port.postMessage({ id, code: (error as TensorlapError)?.code, message: messageOf(error) }, []);
      }
      return;
    }
    const [resolve, reject] = waiting.get(id) ?? [];
    waiting.delete(id);
    if ("value" in data) resolve?.(data.value as never);
    else reject?.(typeof data.code === "string" ? new TensorlapError(data.code, data.message) : Error(data.message));
  };

  return {
    ask: (method, argument, transfer = []) =>
      new Promise((resolve, reject) => {
        if (failure) throw failure;
        port.postMessage({ id: ++asked, method, argument }, transfer);
        waiting.set(asked, [resolve, reject]);
      }),
    fail(error) {
      failure ??= error;
      for (const [, reject] of waiting.values()) reject(error);
      waiting.clear();
    },
  };
}
