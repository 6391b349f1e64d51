// The kernels that only models of sequences need. They are fetched together, as one file.
export { attention } from "./attention.js";
export { loop } from "./loop.js";
