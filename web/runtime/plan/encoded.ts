// Weights that stay as they are stored, and the three primitives that read them.
//
// Such a weight is a matrix of [taps, channels, columns], held as 32-bit words. docs/bundles.md has the format. In int8
// and int4, eight columns make a panel, in which each line has one word for each column:
//
//   int8   scales, zeros, and then for each block:   the sums of its codes, and a line for each 4 channels
//   int4                           for each block:   its scales and zeros, and a line for each 8 channels
//
// `encodedProduct` multiplies [...rows, ...taps, width] by the words, where `tapRank` axes are the taps. Its output has
// whole panels. If it `isRounded`, its left side comes from `round`, and its sums are of small integers.
//
// `round` turns each block of a contiguous [...rows, width] into a word for each four codes, and then three floats: a
// scale, an offset, and the total of the rounded values. A value is offset + scale × code. Beside int8, the codes run
// from 0 to 127 over the block's range. Beside int4 they run from -127 to 127, with no offset. So one side of a product
// is always within seven bits, outside which WebAssembly's quick dot product depends on the processor.
// A second input has factors, by which each row is multiplied first.
//
// `decode` gives a row of floats for each column. A second input has a number for each panel, and then only that column
// of each is decoded, counting modulo 8.

export interface Matrix {
  /** float16 is in plain row-major order: [taps, channels, columns] for a product, and [columns, channels] to decode. */
  kind: "int8" | "int4" | "float16";
  taps: number;
  columns: number;
  /** The channels of a tap, with those that fill up its last block. */
  width: number;
  /** In channels. */
  block: number;
  /** In int8, whether any column's zero is not 0. */
  hasZeros: boolean;
  /** Of one panel, and of those before its first block. */
  lines: number;
  headLines: number;
  /** Of codes, in one block. */
  blockLines: number;
}
