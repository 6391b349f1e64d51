// What a recurrent model pays for a length that it has not seen.
import { load } from "/runtime/index.js";

const median = (times) => times.sort((a, b) => a - b)[times.length >> 1];

async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** In ms. Each length is run twice, so that new and known lengths take turns. */
export async function lengths({ url, backend, shape: [, usual, features], longest }) {
  const feed = (steps) => ({ x: { shape: [1, steps, features], data: new Float32Array(steps * features).fill(0.1) } });
  let model;
  const start = await timed(async () => {
    model = await load(url, { backend, threads: 1 });
    await model.run(feed(longest));
  });
  const times = { fresh: [], known: [] };
  for (let steps = usual - 20; steps <= usual + 20; steps++) {
    const inputs = feed(steps);
    times.fresh.push(await timed(() => model.run(inputs)));
    times.known.push(await timed(() => model.run(inputs)));
  }
  return { start, fresh: median(times.fresh), known: median(times.known) };
}
