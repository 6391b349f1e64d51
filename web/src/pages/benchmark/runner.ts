// The benchmark that this tab is running or has just run.
import { runAsVisitor } from "../../browser/visitor";
import { type Task, useTask } from "../../hooks";
import type { Benchmark } from "../../measure/schedule/benchmark";
import type { Phase } from "../../measure/realm/tasks";

type State = { name: "running"; benchmark: Benchmark; phase: Phase } | { name: "done"; benchmark: Benchmark };

export type Runner = Task<State, Benchmark>;

export const useRunner = (): Runner =>
  useTask<State, Benchmark>(async (benchmark, signal, show) => {
    const onPhase = (phase: Phase): void => show({ name: "running", benchmark, phase });
    onPhase("scripts");
    await runAsVisitor(benchmark, signal, onPhase);
    show({ name: "done", benchmark });
  });
