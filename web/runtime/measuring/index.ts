// Timing the visitor's device while the model is idle. Only a browser that may have a real GPU fetches this.
export { startFaster } from "./choice.js";
export { noteCall } from "./lull.js";
export { Variants } from "./variants.js";
