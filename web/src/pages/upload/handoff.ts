// A file that was dropped on another view, on its way to the upload's.
import { navigate } from "../../router";

let waiting: File | null = null;

export function offerUpload(file: File | undefined): void {
  if (!file) return;
  waiting = file;
  navigate("/upload");
}

export function takeUpload(): File | null {
  const file = waiting;
  waiting = null;
  return file;
}
