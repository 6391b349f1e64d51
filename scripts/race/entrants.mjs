// Who races, and the table of how they did.

/**
 * @typedef {{ title: string, runtime: string, file: string, backends: string[], idleMs?: number }} Entrant
 * @typedef {{ first: number, steady: number } | { fault: string }} Trial
 * @typedef {{ model: string, backend: string, trials: Record<string, Trial[]> }} Row
 */

const OURS = "tensorlap/model.json";

/** @type {Entrant[]} Each `runtime` is in benchmarks/runtimes.js. */
export const ENTRANTS = [
  { title: "tensorlap", runtime: "tensorlap", file: OURS, backends: ["webgpu", "webgl"] },
  {
    title: "tensorlap, once it has timed its variants",
    runtime: "tensorlap",
    file: OURS,
    backends: ["webgpu"],
    idleMs: 30_000,
  },
  { title: "TF.js", runtime: "tfjs", file: OURS, backends: ["webgpu", "webgl"] },
  { title: "LiteRT.js", runtime: "litert", file: "model.tflite", backends: ["webgpu"] },
  { title: "ONNX Runtime Web", runtime: "onnx", file: "model.onnx", backends: ["webgpu"] },
];

/**
 * The medians of the first result and the steady time, or else why there are none.
 * @param {Trial[]} [trials]
 * @returns {number[] | string}
 */
function figuresOf(trials) {
  if (!trials) return "–";
  const fault = trials.find((each) => "fault" in each)?.fault;
  const timed = trials.filter((each) => "first" in each);
  const median = (/** @type {number[]} */ times) => times.sort((a, b) => a - b)[times.length >> 1] ?? Number.NaN;
  return fault?.split(":")[0] ?? [median(timed.map(({ first }) => first)), median(timed.map(({ steady }) => steady))];
}

/** @param {Row[]} rows */
export function tableOf(rows) {
  const titles = ENTRANTS.map(({ title }) => title).filter((title) => rows.some(({ trials }) => title in trials));
  const lines = rows.map(({ model, backend, trials }) => {
    const ours = figuresOf(trials.tensorlap);
    const cells = titles.map((title) => {
      const figures = figuresOf(trials[title]);
      if (typeof figures === "string") return figures;
      const isInMs = title.startsWith("tensorlap") || typeof ours === "string";
      return figures
        .map((ms, at) => (isInMs ? `${Number(ms.toPrecision(3))} ms` : (ms / Number(ours[at])).toFixed(1)))
        .join(" / ");
    });
    return [model, backend, ...cells];
  });
  const head = ["Model", "Backend", ...titles];
  const table = [head, head.map(() => "---"), ...lines].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
  return `First result / steady time. A rival's are multiples of ours: above 1, ours is faster.\n\n${table}`;
}
