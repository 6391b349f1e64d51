// The kernels that only models of sequences need. They are fetched together, as one file.
export { attention } from "./attention.js";
export { cacheWrite } from "./cache-write.js";
