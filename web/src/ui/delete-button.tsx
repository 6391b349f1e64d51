import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { remove } from "../api/client";

export function DeleteButton({
  path,
  question,
  onDeleted,
}: {
  path: string;
  question: string;
  onDeleted(): void;
}): VNode {
  const [problem, setProblem] = useState("");
  const ask = (): void => {
    if (confirm(`${question} This cannot be undone.`))
      remove(path).then(onDeleted, (error: Error) => setProblem(error.message));
  };
  return (
    <>
      <button type="button" class="danger" onClick={ask}>
        Delete
      </button>
      {problem && (
        <span class="failure" role="alert">
          {problem}
        </span>
      )}
    </>
  );
}
