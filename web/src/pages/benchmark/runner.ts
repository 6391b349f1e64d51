// The benchmark that this tab is running or has just run.
import { useRef, useState } from "preact/hooks";
import type { Device, Model } from "../../api/types";
import { runAsVisitor } from "../../browser/visitor";
import { type Benchmark, plan } from "../../measure/benchmark";
import type { Phase } from "../../measure/jobs";
import type { Settings } from "../../measure/settings";

export type RunnerState =
  | { name: "idle" | "stopped" }
  | { name: "running"; benchmark: Benchmark; phase: Phase }
  | { name: "done"; benchmark: Benchmark }
  | { name: "failed"; message: string };

export interface Runner {
  state: RunnerState;
  start(settings: Settings, models: readonly Model[], device: Device): Promise<void>;
  stop(): void;
}

export function useRunner(): Runner {
  const [state, setState] = useState<RunnerState>({ name: "idle" });
  const stopper = useRef<AbortController | null>(null);
  return {
    state,
    async start(settings, models, device) {
      if (stopper.current) return;
      stopper.current = new AbortController();
      const { signal } = stopper.current;
      const benchmark = plan(settings, models, device);
      const show = (phase: Phase): void => setState({ name: "running", benchmark, phase });
      show("scripts");
      try {
        await runAsVisitor(benchmark, signal, show);
        setState({ name: "done", benchmark });
      } catch (error) {
        setState(signal.aborted ? { name: "stopped" } : { name: "failed", message: (error as Error).message });
      }
      stopper.current = null;
    },
    stop: () => stopper.current?.abort(),
  };
}
