// The runs of one benchmark.
import type { VNode } from "preact";
import type { BenchmarkResults } from "../api/types";
import { useFetch } from "../hooks";
import { lazy } from "../ui/lazy";
import { Notice } from "../ui/notice";
import { ModelReport } from "./model-report";

const LabReport = lazy(async () => (await import("./lab-report")).LabReport);

export function BenchmarkReport({ id, revision }: { id: string; revision?: string }): VNode | null {
  const { data, error } = useFetch<BenchmarkResults>(`/api/page/benchmarks/${id}`, 0, revision);
  if (error && !data) return <Notice tone="bad">{error}</Notice>;
  return (
    <>
      {data?.models.map((results) => {
        const Report = results.runs[0]?.lab ? LabReport : ModelReport;
        return <Report key={results.model.id} {...results} />;
      })}
    </>
  );
}
