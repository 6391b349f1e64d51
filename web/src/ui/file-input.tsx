import type { VNode } from "preact";
import { type Picked, pickedIn } from "./dropping";

interface Props {
  accept?: string;
  disabled?: boolean;
  multiple?: boolean;
  webkitdirectory?: boolean;
  onPicked(picked: Picked[]): void;
}

export function FileInput({ onPicked, ...attributes }: Props): VNode {
  return (
    <input
      type="file"
      {...attributes}
      // Otherwise choosing the same file again, perhaps after mending it, would be no change.
      onClick={({ currentTarget }) => {
        currentTarget.value = "";
      }}
      onChange={(event) => onPicked(pickedIn(event.currentTarget.files))}
    />
  );
}
