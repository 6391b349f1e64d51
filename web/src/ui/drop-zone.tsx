import type { VNode } from "preact";
import { useState } from "preact/hooks";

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
      <input
        type="file"
        accept={accept}
        disabled={disabled}
        onChange={(event) => onFile(event.currentTarget.files?.[0])}
      />
      <strong>{title}</strong>
      <span class="quiet">{hint}</span>
    </label>
  );
}
