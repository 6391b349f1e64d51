import type { VNode } from "preact";

interface Props {
  title: string;
  isRunning: boolean;
  isReady: boolean;
}

/** Submits a form that starts long work, and stops it again. */
export function StartButton({ title, isRunning, isReady }: Props): VNode {
  return (
    <button
      type="submit"
      class={isRunning ? "large" : "large primary"}
      disabled={!isRunning && !isReady}
      // The second click of a double click would undo the first.
      onClick={(event) => event.detail > 1 && event.preventDefault()}
    >
      {isRunning ? "Stop" : title}
    </button>
  );
}
