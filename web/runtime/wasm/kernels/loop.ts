// Repeats a body's calls, with no return to JavaScript.
//
// Those calls are a list of their own. Some of their parameters are addresses within the loop's windows, and so change in
// each step. Each of those has a patch, which says where the parameter is and how to work it out. A step applies the
// patches, and then has the driver run the list.
import type { Kernel } from "../../plan/fusion.js";
import { courseOf } from "../../plan/loops.js";
import type { Step } from "../../plan/schedule.js";
import { type Int, i32, int } from "../assembly/instructions.js";
import { callRoutine } from "../assembly/module.js";
import type { Routine } from "../assembly/routine.js";
import { type Call, oneTask, TASK, type Word } from "../call.js";
import { CONTROL, DRIVER } from "../driver.js";

/** A patch's words, by their offsets. The middle three are the address in step 0, in an odd step and in an even one. */
const PATCH = { parameter: 0, first: 4, odd: 8, even: 12, advance: 16, bytes: 20 };

type Form = Record<"calls" | "callsEnd" | "patches" | "patchesEnd", Int>;

export function loop(call: Call, _kernel: Kernel, step: Step<"loop">, describe: (inner: Kernel) => Call[]): Call {
  const { places } = call;
  const { count, body, windows } = courseOf(step);
  const calls = body.kernels.flatMap(describe);
  const words = calls.flatMap((each) => each.words);
  const list = places.table(words);

  const byRegion = new Map(windows.map((window) => [places.of({ storage: window.inner }), window]));
  const patches: Word[] = [];
  for (const [index, word] of words.entries()) {
    const window = Array.isArray(word) && byRegion.get(word[0]);
    if (!window) continue;
    const addresses = window.places.map((storage): Word => [places.of({ storage }), word[1]]);
    patches.push([list, 4 * index], ...addresses, 4 * window.advance);
  }
  const table = places.table(patches);
  const form: Form = {
    calls: call.address(list),
    callsEnd: call.address(list, list.bytes),
    patches: call.address(table),
    patchesEnd: call.address(table, table.bytes),
  };
  call.innerWork = count * calls.reduce((sum, each) => sum + each.shareableWork, 0);
  return call.define(write, form, oneTask(count, 1));
}

function write(f: Routine, form: Form): void {
  const hasHelpers = f.int(i32.lt(-1, i32.load(CONTROL.unclaimed)));
  f.count(0, TASK.endRow, 1, (step) => {
    const field = f.int(i32.select(step, i32.select(i32.and(step, 1), PATCH.odd, PATCH.even), PATCH.first));
    f.count(form.patches, form.patchesEnd, PATCH.bytes, (patch) => {
      const address = i32.step(i32.load(i32.add(patch, field)), step, i32.load(patch, PATCH.advance));
      f.emit(i32.store(i32.load(patch, PATCH.parameter), address));
    });
    f.emit(callRoutine(int(DRIVER.run), [TASK.thread, form.calls, form.callsEnd, hasHelpers, 0, 0]));
  });
}
