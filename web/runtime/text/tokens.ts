export interface Tokens {
  data: Int32Array | Float32Array;
  shape: [texts: number, width: number];
}

/** Gives the model's inputs by name. */
export type Tokenize = (texts: string[]) => Record<string, Tokens>;

export interface Settings {
  /** The text's name. */
  input: string;
  ports: string[];
  /** Of a row, if the model fixes it. */
  length: number | null;
}

export interface HuggingFaceSettings extends Settings {
  kind: "hugging_face";
  /** The contents of tokenizer.json. */
  tokenizer: object;
  longest: number;
  /** How many special tokens follow a text. */
  closing: number;
  pad_id: number;
}

/** Cut or filled to `length`, or else filled to the longest. */
export function padded(rows: readonly number[][], length: number | null, filler = 0): Tokens {
  const width = length ?? rows.reduce((most, row) => Math.max(most, row.length), 0);
  const data = new Int32Array(rows.length * width).fill(filler);
  for (const [index, row] of rows.entries()) data.set(row.slice(0, width), index * width);
  return { data, shape: [rows.length, width] };
}
