// Files that were dropped on another view, on their way to the upload's.
import { navigate } from "../../router";
import type { Picked } from "../../ui/dropping";

let waiting: Picked[] = [];

export function offerUpload(picked: Picked[]): void {
  if (!picked.length) return;
  waiting = picked;
  navigate("/upload");
}

export function takeUpload(): Picked[] {
  const picked = waiting;
  waiting = [];
  return picked;
}
