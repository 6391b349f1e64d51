// npm run race: our runtime against its rivals on this machine's GPU. With --models it needs only Node and a Chrome.
import { existsSync, readdirSync, writeFileSync } from "node:fs";
import path from "node:path";
import { parseArgs } from "node:util";
import { ENTRANTS, tableOf } from "./race/entrants.mjs";
import { CASE_FILE, Track } from "./race/track.mjs";
import { installNodePackages } from "./setup/node-packages.mjs";
import { installOfficial } from "./setup/official.mjs";
import { buildRuntime } from "./setup/runtime.mjs";
import { fail, root, run } from "./setup/shell.mjs";

const USAGE = "npm run race -- [MODEL ...] [--models FOLDER] [--backends webgpu,webgl] [--rounds 3] [--out race.json]";
const BACKENDS = ["webgpu", "webgl"];
const SOFTWARE = /swiftshader|llvmpipe|lavapipe|softpipe|software|basic render/i;

function readArguments() {
  const options = /** @type {const} */ ({
    models: { type: "string" },
    backends: { type: "string", default: BACKENDS.join() },
    rounds: { type: "string", default: "3" },
    out: { type: "string", default: "race.json" },
  });
  try {
    return parseArgs({ options, allowPositionals: true });
  } catch (error) {
    return fail(`${/** @type {Error} */ (error).message.split(". ")[0]}. Usage: ${USAGE}`);
  }
}

const { values: given, positionals: named } = readArguments();
/** npm has moved to the checkout. */
const fromCaller = (/** @type {string} */ file) => path.resolve(process.env.INIT_CWD ?? "", file);
const [backends, rounds, out] = [given.backends.split(","), Number(given.rounds), fromCaller(given.out)];
const folder = given.models ? fromCaller(given.models) : path.join(root, "benchmarks/built");
if (!backends.every((each) => BACKENDS.includes(each)))
  fail(`--backends is ${given.backends}. Choose from ${BACKENDS}.`);
if (!Number.isInteger(rounds) || rounds < 1) fail(`--rounds is ${given.rounds}. Give a whole number from 1 up.`);
if (!existsSync(path.dirname(out))) fail(`The folder ${path.dirname(out)} does not exist. Give another --out.`);

installNodePackages("benchmarks");
if (!given.models || !existsSync(path.join(root, "web/runtime/dist/index.js"))) buildRuntime();
if (
  !given.models &&
  !run([installOfficial(), "-m", "benchmarks.exporting", folder, ...named], { TF_CPP_MIN_LOG_LEVEL: "3" })
) {
  fail("The models could not be built; the message is above.");
}
const built = existsSync(folder)
  ? readdirSync(folder).filter((name) => existsSync(path.join(folder, name, CASE_FILE)))
  : [];
const lacking = named.find((name) => !built.includes(name));
if (!built.length || lacking) {
  fail(
    `${folder} has no ${lacking ?? "models"}. Copy benchmarks/built from a machine where npm run race has built them.`,
  );
}

const track = await Track.open(folder);
const device = await track.survey(backends);
const inSoftware = backends.filter((backend) => SOFTWARE.test(device.renderers[backend] ?? ""));
const warning = inSoftware.length
  ? `\n!!! SOFTWARE RENDERER on ${inSoftware.join(" and ")}: the CPU stands in for a GPU, so these times say nothing about one. !!!\n`
  : "";
for (const backend of backends) console.log(`${backend}: ${device.renderers[backend] ?? "this browser has none"}`);
console.log(warning);

/** @type {import("./race/entrants.mjs").Row[]} */
const rows = [];
for (const model of named.length ? named : built) {
  for (const backend of backends.filter((each) => device.renderers[each])) {
    // A software renderer has one variant of each kernel, so there is nothing to wait for.
    const entrants = ENTRANTS.filter(
      (each) => each.backends.includes(backend) && !(each.idleMs && inSoftware.includes(backend)),
    );
    /** @type {import("./race/entrants.mjs").Row} */
    const row = { model, backend, trials: Object.fromEntries(entrants.map(({ title }) => [title, []])) };
    for (let round = 0; round < rounds; round++) {
      console.log(`${model} on ${backend}, round ${round + 1} of ${rounds}`);
      for (const entrant of round % 2 ? entrants.toReversed() : entrants) {
        const taken = row.trials[entrant.title] ?? [];
        if (!taken.some((each) => "fault" in each)) taken.push(await track.trial(model, backend, entrant));
      }
    }
    rows.push(row);
  }
}
track.close();
if (!rows.length) fail("The browser has none of those backends. Set TENSORLAP_CHROMIUM to one that reaches the GPU.");

writeFileSync(out, `${JSON.stringify({ date: new Date(), ...device, inSoftware, rows }, null, 1)}\n`);
console.log(`\n${tableOf(rows)}\n${warning}\nEvery trial is in ${out}.`);
const ours = ENTRANTS.filter(({ runtime }) => runtime === "tensorlap");
const ourTrials = rows.flatMap(({ trials }) => ours.flatMap(({ title }) => trials[title] ?? []));
process.exitCode = Number(ourTrials.some((each) => "fault" in each));
