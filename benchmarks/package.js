// What a shipped package costs its page.
const median = (times) => times.sort((a, b) => a - b)[times.length >> 1];
const packageAt = (name) => import(`/models/${name}/index.js`);

/** The longest wait of a timer, in ms, while the model loads and answers. No task of the page's can have been longer. */
export async function longestTask({ name, worker, text }) {
  const { load } = await packageAt(name);
  let longest = 0;
  let last = performance.now();
  const tick = () => {
    longest = Math.max(longest, performance.now() - last);
    last = performance.now();
  };
  const timer = setInterval(tick, 1);
  const model = await load({ worker, backend: "wasm", threads: 1 });
  for (let call = 0; call < 5; call++) await model.answer(text);
  tick();
  clearInterval(timer);
  return longest;
}

/** A call's median time in ms, in a worker and in place. They take turns. */
export async function callTimes({ name, width }) {
  const { load } = await packageAt(name);
  const sides = [await load(), await load({ worker: false })].map((model) => ({ model, times: [] }));
  const input = new Float32Array(width);
  for (let round = 0; round < 1000; round++) {
    for (const { model, times } of sides) {
      const start = performance.now();
      await model.predict(input);
      times.push(performance.now() - start);
    }
  }
  return sides.map(({ times }) => median(times));
}

/** The model stays loaded, so that its memory can be read from outside. */
export async function loadAndRun({ name, threads, input }) {
  const model = await (await packageAt(name)).load({ backend: "wasm", threads });
  await model.predict(typeof input === "number" ? new Float32Array(input) : input);
  globalThis.kept = [globalThis.kept, model];
}
