import type * as wasm from "@tensorflow/tfjs-backend-wasm";
import type * as converter from "@tensorflow/tfjs-converter";
import type * as core from "@tensorflow/tfjs-core";
import type * as layers from "@tensorflow/tfjs-layers";

/** The global that TF.js's published scripts set. */
export type Tf = typeof core & typeof converter & Pick<typeof layers, "loadLayersModel"> & { wasm: typeof wasm };
