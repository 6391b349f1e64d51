import type { VNode } from "preact";

interface Props {
  accept?: string;
  disabled?: boolean;
  onFile(file: File | undefined): void;
}

export function FileInput({ onFile, ...attributes }: Props): VNode {
  return (
    <input
      type="file"
      {...attributes}
      // Otherwise choosing the same file again, perhaps after mending it, would be no change.
      onClick={({ currentTarget }) => {
        currentTarget.value = "";
      }}
      onChange={(event) => onFile(event.currentTarget.files?.[0])}
    />
  );
}
