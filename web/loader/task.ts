// A model's task, as the converter's bundle/tasks.py describes it.

export type Activation = "softmax" | "sigmoid" | "none";
/** What an output's coordinates span: the whole picture, or the model's input with any padding. */
export type Extent = "picture" | "input";

export interface QueryLayout {
  kind: "queries";
  boxes: string;
  activation: "softmax" | "sigmoid";
  most: number;
}

export interface YoloLayout {
  kind: "yolo";
  row: "classes" | "objectness" | "corners" | "indexed";
  is_transposed: boolean;
  is_normalised: boolean;
}

/** How tokens are chosen, by the model's generation config. */
export interface Decoding {
  vocabulary: number;
  /** The most tokens that the decoder holds. */
  context: number;
  /** What an encoder's decoder starts from. */
  start_tokens: number[];
  end_tokens: number[];
  max_new_tokens: number;
  /** If set, it limits prompt and answer together instead. */
  max_length?: number | null;
  min_new_tokens: number;
  /** Whether it samples unless it is told otherwise. */
  samples: boolean;
  temperature: number;
  top_k: number;
  top_p: number;
  min_p: number;
  repetition_penalty: number;
  no_repeat_ngram_size: number;
  suppress_tokens: number[];
  begin_suppress_tokens: number[];
  first_token: number | null;
  /** Forced as the last, if the answer reaches its limit. */
  last_token: number | null;
  stop_strings: string[];
  /** Whether a space before punctuation is taken out of the text. */
  tidies_spaces: boolean;
}

export interface WhisperLayout {
  kind: "whisper";
  /** In samples: from one frame of the spectrogram to the next, and a frame's own length. */
  hop: number;
  frame_length: number;
  /** Of one window, and of one step of the timestamps. */
  frames: number;
  frames_per_timestamp: number;
  /** Tokens by their codes. Both are empty for a model of English alone. */
  languages: Record<string, number>;
  tasks: Record<string, number>;
  language: string | null;
  task: string | null;
  /** The timestamps follow it. */
  no_timestamps: number;
  latest_first_timestamp: number | null;
}

export interface CtcLayout {
  kind: "ctc";
  /** What each class adds to the text. */
  spellings: string[];
}

interface OfSound {
  sampling_rate: number;
  /** In samples. */
  shortest: number;
  longest: number;
}

/** What a column may hold. */
export interface ColumnRules {
  categories: string[] | number[];
  takes_others: boolean;
  may_be_missing: boolean;
}

export type Task =
  | { name: "text-generation" | "text2text"; output: string; decoding: Decoding; chats: boolean }
  | (OfSound & {
      name: "automatic-speech-recognition";
      output: string;
      layout: WhisperLayout | CtcLayout;
      decoding: Decoding | null;
    })
  | (OfSound & { name: "audio-classification"; output: string; activation: Activation })
  | { name: "classification" | "image-classification" | "text-classification"; output: string; activation: Activation }
  | { name: "zero-shot-classification"; output: string; activation: Activation; entailment: number }
  | { name: "tabular"; output: string; activation: Activation | null; cells?: Record<string, ColumnRules> }
  | { name: "feature-extraction"; output: string; prompt: string }
  | { name: "token-classification"; output: string; activation: Activation }
  | { name: "question-answering"; start: string; end: string }
  | { name: "fill-mask"; output: string; mask_token: string; mask_id: number }
  | { name: "object-detection"; output: string; layout: QueryLayout | YoloLayout; extent: Extent }
  | { name: "image-segmentation"; output: string; channels_first: boolean; threshold: number | null; extent: Extent }
  | { name: "depth-estimation"; output: string; filter: "bilinear" | "bicubic"; extent: Extent };
