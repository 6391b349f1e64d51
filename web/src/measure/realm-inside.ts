// A realm's end of the conversation with the page. realm.ts is the other.
import type { Cause } from "../api/types";
import {
  type Phase,
  runBlocking,
  runSamples,
  runSustained,
  runTrial,
  type Surroundings,
  startUp,
  type Task,
} from "./jobs";
import { asFault, type HostTensor, type Infer, type Runtime } from "./runtime";
import { rounded } from "./timing";

const HEARTBEAT_MS = 500;

export type Jobs = ReturnType<typeof jobsOn>;
export interface Request {
  job: keyof Jobs;
  argument: unknown;
}
export type Reply = { phase: Phase } | { value: unknown } | { fault: Cause; message: string };

function jobsOn(around: Surroundings) {
  let open: Infer | undefined;
  return {
    trial: (task: Task) => runTrial(task, around),
    samples: (task: Task) => runSamples(task, around),
    sustain: (task: Task) => runSustained(task, around),
    blocking: (task: Task) => runBlocking(task, around),
    /** Loads a model and keeps it for `predict`. */
    async open(task: Pick<Task, "model" | "recipe">) {
      const { infer, examples } = await startUp({ ...task, visit: "repeat" }, around);
      await around.breathe("first");
      await infer(examples[0]?.inputs ?? []);
      open = infer;
      return around.runtime.describe();
    },
    async predict(inputs: HostTensor[]) {
      if (!open) throw Error("No model is open");
      const start = around.now();
      const outputs = await open(inputs);
      const ms = rounded(around.now() - start);
      await around.runtime.checkHealth();
      return { outputs, ms };
    },
  };
}

/** Serves the requests on the port that the page sends in its first message. */
export function serveJobs(runtime: Runtime): void {
  const onPort = ({ ports: [port] }: MessageEvent): void => port && serve(port, runtime);
  addEventListener("message", onPort, { once: true });
}

function serve(port: MessagePort, runtime: Runtime): void {
  const reply = (message: Reply): void => port.postMessage(message);
  const now = (): number => performance.now();
  const pause = new MessageChannel();
  let announced: { phase?: Phase; at: number } = { at: 0 };
  const breathe = (phase: Phase): Promise<void> => {
    if (phase !== announced.phase || now() - announced.at > HEARTBEAT_MS) {
      announced = { phase, at: now() };
      reply({ phase });
    }
    // A task of its own for each inference, as in an app. Otherwise WebGL's polling timers nest, and are slowed.
    return new Promise((resolve) => {
      pause.port1.onmessage = () => resolve();
      pause.port2.postMessage(null);
    });
  };
  const jobs = jobsOn({ runtime, now, breathe });

  port.onmessage = async ({ data }: MessageEvent<Request>) => {
    try {
      reply({ value: await Promise.race([jobs[data.job](data.argument as never), runtime.lost]) });
    } catch (error) {
      // A failed GPU shows itself as all sorts of other errors.
      const root = await runtime.checkHealth().then(
        () => error,
        (unhealthy: unknown) => unhealthy,
      );
      const { kind, message } = asFault(root);
      reply({ fault: kind, message });
    }
  };
}
