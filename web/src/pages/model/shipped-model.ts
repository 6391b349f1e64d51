// A model on this server, loaded by the code that a shipped package has.
import { useEffect, useState } from "preact/hooks";
import type { Description } from "../../../loader/description";
import { loadShipped, type Model as Shipped } from "../../../loader/index";
import { messageOf } from "../../../runtime/errors";
import type { Model } from "../../api/types";
import { defaultsOf } from "../../measure/schedule/recipe";
import { addressOf } from "../../runtimes/downloads";
import type { Pair } from "../../runtimes/table";
import { TFJS_FILES } from "../../runtimes/tfjs/library";

export interface Loading {
  shipped?: Shipped;
  problem?: string;
}

export function useShipped(model: Model, description: Description | null, pair: Pair): Loading {
  const [loading, setLoading] = useState<Loading>({});
  useEffect(() => {
    setLoading({});
    if (!description) return;
    let isCurrent = true;
    // A package lists its files. Here, any name that is not one of TF.js's is the bundle's.
    const files = new Proxy({ ...TFJS_FILES } as Record<string, string>, {
      get: (known, name: string) => known[name] ?? addressOf(model, name),
    });
    const asked = { ...description, recipe: defaultsOf(pair), tfjs: pair.runtime === "tfjs" ? [pair.backend] : [] };
    const starting = loadShipped(
      { description: asked, files },
      pair.runtime === "tfjs" ? {} : { backend: pair.backend as "wasm" },
    );
    starting.then(
      (shipped) => isCurrent && setLoading({ shipped }),
      (error) => isCurrent && setLoading({ problem: messageOf(error) }),
    );
    return () => {
      isCurrent = false;
      starting.then((shipped) => shipped.dispose(), Boolean);
    };
  }, [model.id, description, pair.runtime, pair.backend]);
  return loading;
}
