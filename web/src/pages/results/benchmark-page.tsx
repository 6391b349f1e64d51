import type { VNode } from "preact";
import { useTitle } from "../../hooks";
import { BenchmarkReport } from "../../reports/benchmark-report";

export function StoredBenchmarkPage({ id }: { id: string }): VNode {
  useTitle("Benchmark result");
  return (
    <div class="stack">
      <h1>Benchmark result</h1>
      <BenchmarkReport id={id} />
    </div>
  );
}
