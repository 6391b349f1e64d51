// The benchmark that this tab is running or has just run.
import { runAsVisitor } from "../../browser/visitor";
import { type Activity, useActivity } from "../../hooks";
import type { Phase } from "../../measure/realm/setup";
import type { Benchmark } from "../../measure/schedule/benchmark";

type State = { name: "running"; benchmark: Benchmark; phase: Phase } | { name: "done"; benchmark: Benchmark };

export type Runner = Activity<State, Benchmark>;

export const useRunner = (): Runner =>
  useActivity<State, Benchmark>(async (benchmark, signal, show) => {
    const onPhase = (phase: Phase): void => show({ name: "running", benchmark, phase });
    onPhase("scripts");
    await runAsVisitor(benchmark, signal, onPhase);
    show({ name: "done", benchmark });
  });
