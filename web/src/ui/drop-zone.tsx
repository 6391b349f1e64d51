import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { FileInput } from "./file-input";

interface Props {
  title: string;
  hint: string;
  accept?: string;
  disabled?: boolean;
  onFile(file: File | undefined): void;
}

export function DropZone({ title, hint, accept, disabled, onFile }: Props): VNode {
  const [over, setOver] = useState(false);
  return (
    <label
      class={over ? "drop over" : "drop"}
      onDragOver={(event) => {
        event.preventDefault();
        setOver(true);
      }}
      onDragLeave={() => setOver(false)}
      onDrop={(event) => {
        event.preventDefault();
        setOver(false);
        if (!disabled) onFile(event.dataTransfer?.files[0]);
      }}
    >
      <FileInput accept={accept} disabled={disabled} onFile={onFile} />
      <strong>{title}</strong>
      <span class="quiet">{hint}</span>
    </label>
  );
}
