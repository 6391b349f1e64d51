// How a picture becomes a model's input. The converter's bundle/images.py writes it, and says what each field means.

export interface Sizing {
  rule: "stretch" | "shortest" | "inside" | "cover" | "closest" | "keep";
  height: number;
  width: number;
  longest?: number | null;
  multiple?: number;
  rounding?: "down" | "nearest";
  anchor?: "centre" | "corner";
  crop_rounding?: "down" | "nearest";
  pad_multiple?: number;
}

/** The model.json of an earlier release lacks the optional fields. */
export interface ImageSettings {
  input: string;
  height: number | null;
  width: number | null;
  resize: "stretch" | "crop" | "pad" | "letterbox" | "processor";
  channels: "rgb" | "bgr" | "grey";
  channels_first: boolean;
  scale: number[];
  offset: number[];
  sizing?: Sizing | null;
  filter?: "nearest" | "bilinear" | "bicubic" | "lanczos";
  resampler?: "pillow" | "torchvision" | "opencv";
  fill?: number[];
  transparency?: "white" | "ignored";
  mask?: string | null;
}
