// A picture's answer. The code that draws over a picture is fetched only for a task that does.
import type { ComponentProps, VNode } from "preact";
import { lazy } from "../ui/lazy";
import { type Plain, PlainView } from "./outputs";
import type * as Overlays from "./overlays";

type OverlayProps = ComponentProps<typeof Overlays.Overlay>;
type CaptionProps = ComponentProps<typeof Overlays.Caption>;

const Drawn = lazy<OverlayProps>(async () => (await import("./overlays")).Overlay);
const Key = lazy<CaptionProps>(async () => (await import("./overlays")).Caption);

export const isDrawnOn = (task = ""): boolean =>
  ["object-detection", "image-segmentation", "depth-estimation"].includes(task);

export const Overlay = (props: OverlayProps): VNode | null => (isDrawnOn(props.task) ? <Drawn {...props} /> : null);

export const Caption = (props: CaptionProps): VNode =>
  isDrawnOn(props.task) ? <Key {...props} /> : <PlainView value={props.value as Plain} />;
