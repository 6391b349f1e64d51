// The routines that walk a plan's calls, so that an inference never returns to JavaScript, and share out their tasks.
//
// A task is one block of a call's rows and columns. The blocks do not depend on the number of threads, so neither do the
// answers. Threads claim tasks one at a time, the caller's among them: it never waits for a helper that is late.
import { atomic, type Int, i32, int } from "./assembly/instructions.js";
import { callRoutine } from "./assembly/module.js";
import { local, Routine } from "./assembly/routine.js";

/** The words that a call begins with. Its parameters follow. */
export const HEADER = ["routine", "bytes", "tasks", "rowBlocks", "rows", "rowStep", "columns", "columnStep"] as const;

/** Addresses at the start of memory. Those that threads contend for have a cache line each. */
export const CONTROL = {
  /** Above zero if that kernel, counting from 1, met a stray index. */
  stray: 0,
  hasFailed: 4,
  call: 8,
  /** Below zero between inferences. */
  unclaimed: 64,
  unfinished: 128,
  end: 192,
};

/**
 * Their places in the table. Both take the thread's number. `run` also takes the first call's address, the end, and
 * whether helpers are at hand.
 */
export const DRIVER = { run: 0, help: 1 };

/** About 50 µs, which bridges most gaps between two calls. */
const SPINS_BEFORE_SLEEP = 50_000;

const field = (call: Int, name: (typeof HEADER)[number]): Int => i32.load(call, 4 * HEADER.indexOf(name));

function perform(f: Routine, call: Int, task: Int): void {
  const columnBlock = f.int(i32.div(task, field(call, "rowBlocks")));
  const rowBlock = i32.sub(task, i32.mul(columnBlock, field(call, "rowBlocks")));
  const range = (block: Int, step: Int, end: Int): Int[] => {
    const first = f.int(i32.mul(block, step));
    return [first, i32.min(f.int(i32.add(first, step)), end)];
  };
  const rows = range(rowBlock, field(call, "rowStep"), field(call, "rows"));
  const columns = range(columnBlock, field(call, "columnStep"), field(call, "columns"));
  f.emit(callRoutine(field(call, "routine"), [call, ...rows, ...columns, local(0)]));
}

/** Performs a task, if it is the first to ask for one of the `unclaimed`. */
function claim(f: Routine, unclaimed: Int): void {
  f.when(i32.eq(atomic.compareExchange(CONTROL.unclaimed, unclaimed, i32.sub(unclaimed, 1)), unclaimed), () => {
    // Read after the claim, since the call cannot change while a task of it is unfinished.
    const call = f.int(atomic.load(CONTROL.call));
    perform(f, call, f.int(i32.sub(field(call, "tasks"), unclaimed)));
    f.emit(atomic.decrement(CONTROL.unfinished));
  });
}

function run(isShared: boolean): Routine {
  const f = new Routine(false);
  const call = local(1);
  const end = local(2);
  const hasHelpers = local(3);
  f.while(i32.ne(call, end), () => {
    const tasks = f.int(field(call, "tasks"));
    const alone = (): void => f.count(0, tasks, 1, (task) => perform(f, call, task));
    const together = (): void => {
      f.emit([atomic.store(CONTROL.call, call), atomic.store(CONTROL.unfinished, tasks)]);
      f.emit([atomic.store(CONTROL.unclaimed, tasks), atomic.notifyAll(CONTROL.unclaimed)]);
      f.while(atomic.load(CONTROL.unfinished), () => {
        const unclaimed = f.int(atomic.load(CONTROL.unclaimed));
        f.when(unclaimed, () => claim(f, unclaimed));
      });
    };
    if (isShared) f.when(i32.and(hasHelpers, i32.lt(1, tasks)), together, alone);
    else alone();
    f.advance(call, field(call, "bytes"));
  });
  return f;
}

function help(): Routine {
  const f = new Routine(false);
  const spins = f.int(0);
  f.repeat(() => {
    const unclaimed = f.int(atomic.load(CONTROL.unclaimed));
    f.advance(spins, 1);
    f.when(i32.lt(0, unclaimed), () => {
      claim(f, unclaimed);
      f.set(spins, int(0));
    });
    f.when(i32.lt(SPINS_BEFORE_SLEEP, spins), () => {
      f.emit(atomic.waitWhileZero(CONTROL.unclaimed));
      f.set(spins, int(0));
    });
    return i32.lt(-1, unclaimed);
  });
  return f;
}

export const driverRoutines = (isShared: boolean): Routine[] => (isShared ? [run(true), help()] : [run(false)]);
