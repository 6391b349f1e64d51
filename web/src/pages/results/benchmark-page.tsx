import type { VNode } from "preact";
import { useTitle } from "../../hooks";
import { BenchmarkReport } from "../../reports/benchmark-report";
import { useRevision } from "./revision";

export function StoredBenchmarkPage({ id }: { id: string }): VNode {
  useTitle("Benchmark result");
  const revision = useRevision();
  return (
    <div class="stack">
      <h1>Benchmark result</h1>
      <BenchmarkReport id={id} revision={revision?.id} />
    </div>
  );
}
