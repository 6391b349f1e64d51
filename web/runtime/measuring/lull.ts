// Gives timings the device to themselves: they take turns, and wait until no model is being called.

const QUIET_MS = 500;

let runningCalls = 0;
let lastCallEnded = 0;
let lastTurn = Promise.resolve();

export function noteCall(call: Promise<unknown>): void {
  const end = (): void => {
    runningCalls--;
    lastCallEnded = performance.now();
  };
  runningCalls++;
  call.then(end, end);
}

export async function lull(): Promise<void> {
  const msLeft = (): number => (runningCalls ? QUIET_MS : lastCallEnded + QUIET_MS - performance.now());
  do await new Promise((resolve) => setTimeout(resolve, msLeft()));
  while (msLeft() > 0);
}

/** A timing that fails, as when its model has been disposed of, is left for the next visit. */
export function timeInTurn(timing: () => Promise<void>): void {
  lastTurn = lastTurn
    .then(lull)
    .then(timing)
    .catch(() => {});
}
