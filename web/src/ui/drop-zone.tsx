import type { VNode } from "preact";
import { type Picked, useDropping } from "./dropping";
import { FileInput } from "./file-input";

interface Props {
  title: string;
  hint: string;
  disabled?: boolean;
  onPicked(picked: Picked[]): void;
}

export function DropZone({ title, hint, disabled, onPicked }: Props): VNode {
  const { isOver, handlers } = useDropping((picked) => disabled || onPicked(picked));
  return (
    <label class={isOver ? "drop over" : "drop"} {...handlers}>
      <FileInput multiple disabled={disabled} onPicked={onPicked} />
      <strong>{title}</strong>
      <span class="quiet">{hint}</span>
    </label>
  );
}
