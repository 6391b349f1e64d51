// Keeps a model open in a worker, and runs it on whichever inputs are asked for, one at a time.
import { useEffect, useState } from "preact/hooks";
import type { Model } from "./api/types";
import { Realm, spawnWorker } from "./measure/realm/client";
import { defaultsOf } from "./measure/schedule/recipe";
import { DEFAULTS } from "./measure/schedule/settings";
import type { HostTensor } from "./runtimes/runtime";
import type { Pair } from "./runtimes/table";

export interface Answer {
  outputs: HostTensor[];
  ms: number;
}

export type OpenModel =
  | { name: "starting" }
  | { name: "failed"; reason: string }
  | { name: "ready"; software: boolean; run(inputs: HostTensor[]): Promise<Answer> };

export function useOpenModel(model: Model, pair: Pair): OpenModel {
  const [opened, setOpened] = useState<OpenModel>({ name: "starting" });
  useEffect(() => {
    const stopper = new AbortController();
    const realm = new Realm(spawnWorker, pair.runtime, {
      signal: stopper.signal,
      timeoutSeconds: DEFAULTS.timeoutSeconds,
    });
    const fail = (error: Error): void => {
      if (!stopper.signal.aborted) setOpened({ name: "failed", reason: error.message });
    };
    let queue: Promise<unknown> = Promise.resolve();
    const run = (inputs: HostTensor[]): Promise<Answer> => {
      const answer = queue.then(() => realm.run("predict", inputs));
      queue = answer.catch(fail);
      return answer;
    };
    setOpened({ name: "starting" });
    realm
      .run("open", { model, recipe: defaultsOf(pair) })
      .then(({ software }) => setOpened({ name: "ready", software, run }), fail);
    return () => stopper.abort();
  }, [model.id, pair.runtime, pair.backend]);
  return opened;
}
