// SentencePiece's own normalisation. It is near to NFKC, but each model carries its table: a double-array trie over
// UTF-8, whose values are places in a list of strings that each end with a zero.

/** Of a key, in bytes, the Rust library looks up no longer grapheme as a whole. */
const LONGEST_GRAPHEME = 5;

/** The function gives a grapheme's replacement, or undefined if it has none. */
export function characterMap(base64: string): (grapheme: string) => string | undefined {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  const view = new DataView(bytes.buffer);
  const strings = bytes.subarray(4 + view.getUint32(0, true));
  const encoder = new TextEncoder();
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

  const unitAt = (place: number): number => view.getUint32(4 + 4 * place, true);
  const childrenOffset = (unit: number): number => (unit >>> 10) << (unit & 0x200 ? 8 : 0);
  const labelOf = (unit: number): number => unit & 0x800000ff;
  const endsAKey = (unit: number): boolean => (unit & 0x100) !== 0;

  return (grapheme) => {
    const key = encoder.encode(grapheme);
    if (key.length > LONGEST_GRAPHEME) return undefined;
    let place = childrenOffset(unitAt(0));
    for (const byte of key) {
      const unit = unitAt(place ^ byte);
      if (!byte || labelOf(unit) !== byte) return undefined;
      place ^= byte ^ childrenOffset(unit);
      // The shortest key that the grapheme starts with stands for all of it, as in Python.
      if (endsAKey(unit)) {
        const start = unitAt(place) & 0x7fffffff;
        return decoder.decode(strings.subarray(start, strings.indexOf(0, start)));
      }
    }
    return undefined;
  };
}
