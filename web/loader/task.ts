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

export type Task =
  | { name: "classification" | "image-classification" | "text-classification"; output: string; activation: Activation }
  | { name: "zero-shot-classification"; output: string; activation: Activation; entailment: number }
  | { name: "tabular"; output: string; activation: Activation | null }
  | { name: "feature-extraction"; output: string; prompt: string }
  | { name: "token-classification"; output: string; activation: Activation }
  | { name: "question-answering"; start: string; end: string }
  | { name: "fill-mask"; output: string; mask_token: string; mask_id: number }
  | { name: "object-detection"; output: string; layout: QueryLayout | YoloLayout; extent: Extent }
  | { name: "image-segmentation"; output: string; channels_first: boolean; threshold: number | null; extent: Extent }
  | { name: "depth-estimation"; output: string; filter: "bilinear" | "bicubic"; extent: Extent };
