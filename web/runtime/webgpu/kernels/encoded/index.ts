// The kernels for weights that are read as they are stored. plan/encoded.ts says what each computes.
export { decode } from "./decode.js";
export { encodedProduct } from "./product.js";
export { round } from "./round.js";
