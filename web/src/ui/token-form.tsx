import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { signIn } from "../api/client";

let linkProblem = "";

export function reportBadLink({ message }: Error): void {
  linkProblem = `The link's token was refused. ${message}`;
}

export function TokenForm({ title, children }: { title: string; children: VNode }): VNode {
  const [token, setToken] = useState("");
  const [problem, setProblem] = useState(linkProblem);
  return (
    <form
      class="card"
      onSubmit={(event) => {
        event.preventDefault();
        signIn(token).then(
          () => location.reload(),
          (error: Error) => setProblem(error.message),
        );
      }}
    >
      <h2>{title}</h2>
      {children}
      <div class="token">
        <input
          type="password"
          aria-label="Token"
          placeholder="tlap_…"
          autocomplete="off"
          value={token}
          onInput={(event) => setToken(event.currentTarget.value)}
        />
        <button type="submit" class="primary">
          Use this token
        </button>
      </div>
      <span class="failure" role="alert">
        {problem}
      </span>
    </form>
  );
}
