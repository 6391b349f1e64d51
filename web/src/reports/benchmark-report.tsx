// The runs of one benchmark.
import type { VNode } from "preact";
import type { BenchmarkResults } from "../api/types";
import { useFetch } from "../hooks";
import { NotFetched } from "../ui/dead-end";
import { lazy } from "../ui/lazy";
import { ModelReport } from "./model-report";

const LabReport = lazy(async () => (await import("./lab-report")).LabReport);

export function BenchmarkReport({ id, revision }: { id: string; revision?: string }): VNode | null {
  const fetched = useFetch<BenchmarkResults>(`/api/page/benchmarks/${id}`, 0, revision);
  if (!fetched.data) return <NotFetched fetched={fetched} thing="benchmark" />;
  return (
    <>
      {fetched.data.models.map((results) => (
        <ModelReport key={results.model.id} {...results} />
      ))}
      {fetched.data.experiments.map((results) => (
        <LabReport key={results.experiment.id} {...results} />
      ))}
    </>
  );
}
