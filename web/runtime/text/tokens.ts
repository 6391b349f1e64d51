export interface Tokens {
  data: Int32Array | Float32Array;
  shape: [texts: number, width: number];
}

/** One item of a batch. Only a Hugging Face tokenizer takes a pair. */
export interface Text {
  text: string;
  text_pair?: string;
}

export interface Tokenizer {
  /** How many texts it has truncated so far. */
  readonly truncations: number;
  /** Gives the model's inputs by name. */
  tokenize(texts: readonly Text[]): Record<string, Tokens>;
}

export interface Settings {
  /** The text's name. */
  input: string;
  ports: string[];
  /** Of a row, if the model fixes it. */
  length: number | null;
}

/** Cut or filled to `length`, or else filled to the longest. */
export function padded(rows: readonly number[][], length: number | null): Tokens {
  const width = length ?? rows.reduce((most, row) => Math.max(most, row.length), 0);
  const data = new Int32Array(rows.length * width);
  for (const [index, row] of rows.entries()) data.set(row.slice(0, width), index * width);
  return { data, shape: [rows.length, width] };
}
