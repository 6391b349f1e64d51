// Keeps a model open in a worker, and runs it on whichever inputs are asked for, one at a time.
import { useEffect, useState } from "preact/hooks";
import type { Backend, Model } from "../../api/types";
import { Realm, spawnWorker } from "../../measure/realm";
import { plainRecipe } from "../../measure/recipe";
import type { HostTensor } from "../../measure/runtime";
import { DEFAULTS } from "../../measure/settings";

export interface Answer {
  outputs: HostTensor[];
  ms: number;
}

export type Classifier =
  | { name: "starting" }
  | { name: "failed"; reason: string }
  | { name: "ready"; software: boolean; run(inputs: HostTensor[]): Promise<Answer> };

export function useClassifier(model: Model, backend: Backend): Classifier {
  const [classifier, setClassifier] = useState<Classifier>({ name: "starting" });
  useEffect(() => {
    const stopper = new AbortController();
    const realm = new Realm(spawnWorker, { signal: stopper.signal, timeoutSeconds: DEFAULTS.timeoutSeconds });
    const fail = (error: Error): void => {
      if (!stopper.signal.aborted) setClassifier({ name: "failed", reason: error.message });
    };
    let queue: Promise<unknown> = Promise.resolve();
    const run = (inputs: HostTensor[]): Promise<Answer> => {
      const answer = queue.then(() => realm.run("predict", inputs));
      queue = answer.catch(fail);
      return answer;
    };
    setClassifier({ name: "starting" });
    realm
      .run("open", { model, recipe: plainRecipe(backend) })
      .then(({ software }) => setClassifier({ name: "ready", software, run }), fail);
    return () => stopper.abort();
  }, [model.id, backend]);
  return classifier;
}

export function useAnswer(classifier: Classifier, inputs: HostTensor[]): Answer | null {
  const [answer, setAnswer] = useState<Answer | null>(null);
  useEffect(() => {
    let current = true;
    setAnswer(null);
    // A failure shows in the classifier.
    if (classifier.name === "ready") classifier.run(inputs).then((found) => current && setAnswer(found), Boolean);
    return () => {
      current = false;
    };
  }, [classifier, inputs]);
  return answer;
}
