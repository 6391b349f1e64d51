// A realm's end of the conversation with the page. client.ts is the other.
import type { Cause, RuntimeName } from "../../api/types";
import { asFault, type HostTensor, type Infer, type Runtime } from "../../runtimes/runtime";
import { rounded } from "../../times";
import { bundleWorkload } from "./bundle-workload";
import { runCapture, runDivergence } from "./divergence";
import { runScoring } from "./scoring";
import type { OfModel, Phase, Setup, Surroundings, Task, Workload } from "./setup";
import { runSweep } from "./sweep";
import { runBlocking, runProfile, runSamples, runStages, runSustained, runTrial, startUp } from "./tasks";
import { type Probe, runUnsteady } from "./unsteady";

const HEARTBEAT_MS = 500;

export type Operations = ReturnType<typeof operationsOn>;
export interface Request {
  /** The same in all of a realm's requests. */
  runtime: RuntimeName;
  operation: keyof Operations;
  argument: unknown;
}
export type Reply = { phase: Phase } | { value: unknown } | { fault: Cause; message: string };

/** A realm serves either models or the lab, and the page sends it only that kind. */
type WorkloadOf = (setup: Setup<never>, runtime: Runtime) => Workload;

function operationsOn(around: Surroundings) {
  let open: Infer | undefined;
  return {
    trial: (task: Task) => runTrial(task, around),
    samples: (task: Task) => runSamples(task, around),
    sustain: (task: Task) => runSustained(task, around),
    blocking: (task: Task) => runBlocking(task, around),
    profile: (task: Task) => runProfile(task, around),
    sweep: (task: Task<OfModel>) => runSweep(task, around),
    score: ({ task, run }: { task: Task<OfModel>; run: string }) => runScoring(task, run, around),
    stages: (task: Task) => runStages(task, around),
    unsteady: (probe: Probe) => runUnsteady(probe, around),
    capture: (probe: Probe) => runCapture(probe, around),
    diverge: (argument: Parameters<typeof runDivergence>[0]) => runDivergence(argument, around),
    /** Loads a model and keeps it for `predict`. */
    async open(task: Pick<Task<OfModel>, "model" | "recipe">) {
      const { infer, examples } = await startUp({ ...task, lab: null, visit: "repeat" }, around);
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
export function serveRequests(create: (name: RuntimeName) => Runtime, workloadOf: WorkloadOf = bundleWorkload): void {
  const onPort = ({ ports: [port] }: MessageEvent): void => {
    if (!port) return;
    let answer: ReturnType<typeof answerer> | undefined;
    port.onmessage = ({ data }: MessageEvent<Request>) => {
      answer ??= answerer(port, create(data.runtime), workloadOf);
      answer(data);
    };
  };
  addEventListener("message", onPort, { once: true });
}

function answerer(port: MessagePort, runtime: Runtime, workloadOf: WorkloadOf): (request: Request) => void {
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
  const operations = operationsOn({
    runtime,
    workloadOf: (setup) => workloadOf(setup as never, runtime),
    now,
    breathe,
  });

  return async ({ operation, argument }) => {
    try {
      reply({ value: await Promise.race([operations[operation](argument as never), runtime.lost]) });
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
