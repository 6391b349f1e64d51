// Figures as text, the same way as the terminal shows them.
import type { Estimate, Model } from "./api/types";

const digits = (value: number, count: number): number => Number(value.toPrecision(count));

export function formatMs(ms: number): string {
  if (ms < 999.5) return `${digits(ms, ms >= 1 ? 3 : 2)}\u00a0ms`;
  return `${ms < 999_500 ? digits(ms / 1000, 3) : Math.round(ms / 1000)}\u00a0s`;
}

export const formatRatio = (ratio: number): string => (ratio >= 0.1 ? ratio.toFixed(2) : `${digits(ratio, 2)}`);

export function formatBytes(bytes: number): string {
  let count = bytes;
  for (const unit of ["B", "kB", "MB"]) {
    if (count < 999.5) return `${digits(count, 3)}\u00a0${unit}`;
    count /= 1000;
  }
  return `${digits(count, 3)}\u00a0GB`;
}

export const formatNumber = (value: number): string =>
  digits(value, 3).toLocaleString("en", { maximumFractionDigits: 6 });

export const formatRate = (tokensASecond: number): string => `${formatNumber(tokensASecond)}\u00a0tokens/s`;

export const formatTimes = (ratio: number): string => `${digits(ratio, 2).toLocaleString("en")} times`;

export const formatShapes = (shapes: readonly number[][]): string =>
  shapes.map((shape) => shape.join("\u00d7") || "scalar").join(", ");

export const formatPercent = (share: number): string => `${Math.round(share * 100).toLocaleString("en")}%`;

export const TASK_TITLES = {
  "image-classification": "Image classification",
  "object-detection": "Object detection",
  "image-segmentation": "Image segmentation",
  "depth-estimation": "Depth estimation",
  "text-classification": "Text classification",
  "zero-shot-classification": "Zero-shot classification",
  "token-classification": "Entities in text",
  "question-answering": "Question answering",
  "fill-mask": "Filling in a mask",
  "feature-extraction": "Embeddings",
  tabular: "Rows of a table",
  "text-generation": "Writing text",
  text2text: "Text to text",
  "automatic-speech-recognition": "Speech to text",
  "audio-classification": "Sound classification",
};

export const formatTask = (name: keyof typeof TASK_TITLES | "classification"): string =>
  name === "classification" ? "Classification" : TASK_TITLES[name];

export const SCORE_TITLES = { accuracy: "Accuracy", mean_error: "Mean error" };

/** An accuracy is never rounded up to 100%. */
export const formatScore = (metric: keyof typeof SCORE_TITLES, value: number): string =>
  metric === "mean_error" ? `${digits(value, 4)}` : `${Math.floor(value * 10_000 + 1e-6) / 100}%`;

export function formatMargin({ value, high }: Estimate): string {
  if (high === null) return "";
  return high > 2 * value ? "±100%+" : `±${formatPercent(high / value - 1)}`;
}

export const formatShare = (share: number): string =>
  share === 0 || share >= 0.001 ? String(digits(share, 2)) : share.toExponential(1);

export const formatDate = (iso: string): string =>
  new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" }).replace(/(?<=:\d\d) /, "\u00a0");

export const formatVersion = (id: string): string => id.slice(0, 8);

export const formatInputs = ({ manifest }: Model): string =>
  formatShapes(manifest.reference.samples[0]?.inputs.map(({ shape }) => shape) ?? []);

export const plural = (count: number, noun: string): string =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
