// The page's end of a fresh JavaScript realm, with a watchdog on it.
import type { RuntimeName } from "../../api/types";
import { Fault } from "../../runtimes/runtime";
import type { Operations, Reply, Request } from "./server";
import type { Phase } from "./setup";

const BACKEND_START_SECONDS = 20;

export const PHASE_TITLES: Record<Phase, string> = {
  scripts: "fetching the runtime",
  backend: "starting the backend",
  download: "downloading the model",
  load: "loading the model",
  first: "running the first inference",
  warmup: "warming up",
  steady: "timing inferences",
  check: "checking the answers",
  nudge: "finding the values that rounding decides",
  sustain: "running under sustained load",
  profile: "timing each kernel",
  sweep: "trying batch sizes",
  diverge: "comparing each node's values",
  server: "waiting for the server to answer again",
};

/** Makes a realm that runs `serveRequests` and hands it the port. Returns how to destroy it. */
export type Spawn = (port: MessagePort, onFault: (fault: Fault) => void) => () => void;

export const spawnWorker = spawnerOf(() => new Worker(new URL("./worker.ts", import.meta.url)));
/** A script of its own, so that only the lab fetches the experiments. */
export const spawnLabWorker = spawnerOf(() => new Worker(new URL("../../lab/worker.ts", import.meta.url)));

function spawnerOf(start: () => Worker): Spawn {
  return (port, onFault) => {
    const worker = start();
    worker.onerror = ({ message }) =>
      onFault(
        message ? new Fault("error", message) : new Fault("download", "The worker's script could not be fetched"),
      );
    worker.postMessage(null, [port]);
    return () => worker.terminate();
  };
}

export interface Watch {
  timeoutSeconds: number;
  signal: AbortSignal;
  onPhase?(phase: Phase): void;
  /** While this holds, silence is no fault: browsers freeze hidden tabs. */
  excused?(): boolean;
}

export class Realm {
  readonly #port: MessagePort;
  readonly #runtime: RuntimeName;
  readonly #watch: Watch;
  readonly #destroy: () => void;
  #reject: (reason: unknown) => void = () => {};
  #watchdog: ReturnType<typeof setTimeout> | undefined;

  constructor(spawn: Spawn, runtime: RuntimeName, watch: Watch) {
    watch.signal.throwIfAborted();
    const { port1, port2 } = new MessageChannel();
    [this.#port, this.#runtime, this.#watch] = [port1, runtime, watch];
    this.#destroy = spawn(port2, (fault) => this.#reject(fault));
    watch.signal.addEventListener("abort", this.close);
  }

  /** One at a time. */
  run<Operation extends keyof Operations>(
    operation: Operation,
    argument: Parameters<Operations[Operation]>[0],
  ): Promise<Awaited<ReturnType<Operations[Operation]>>> {
    const answer = new Promise<Awaited<ReturnType<Operations[Operation]>>>((resolve, reject) => {
      this.#watch.signal.throwIfAborted();
      this.#reject = reject;
      this.#port.onmessage = ({ data }: MessageEvent<Reply>) => {
        if ("value" in data) resolve(data.value as never);
        else if ("fault" in data) reject(new Fault(data.fault, data.message));
        else {
          this.#expect(data.phase);
          this.#watch.onPhase?.(data.phase);
        }
      };
      this.#expect(operation === "predict" ? "steady" : "scripts");
      this.#port.postMessage({ runtime: this.#runtime, operation, argument } satisfies Request);
    });
    return answer.finally(() => clearTimeout(this.#watchdog));
  }

  readonly close = (): void => {
    this.#watch.signal.removeEventListener("abort", this.close);
    this.#reject(this.#watch.signal.reason);
    this.#port.close();
    this.#destroy();
  };

  #expect(phase: Phase): void {
    const seconds = Math.min(this.#watch.timeoutSeconds, phase === "backend" ? BACKEND_START_SECONDS : Infinity);
    clearTimeout(this.#watchdog);
    this.#watchdog = setTimeout(() => {
      if (this.#watch.excused?.()) this.#expect(phase);
      else this.#reject(new Fault("timeout", `It hung for ${seconds} s while ${PHASE_TITLES[phase]}`));
    }, seconds * 1000);
  }
}
