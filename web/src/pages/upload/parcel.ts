// The server takes one file, so several go as a zip.
import { downloadZip } from "client-zip";
import type { Picked } from "../../ui/dropping";

const MODEL_SUFFIX = /\.(keras|h5|hdf5|onnx|pt2|pb|pbtxt)$/i;

export const bytesOf = (picked: readonly Picked[]): number => picked.reduce((sum, { file }) => sum + file.size, 0);

/** After their folder, or else after the one of them that holds the model. */
export function nameOf(picked: readonly Picked[]): string {
  const tops = [...new Set(picked.map(({ path }) => path.split("/")[0] as string))];
  if (picked.length === 1) return (picked[0] as Picked).file.name;
  const [only = "model"] = tops.length === 1 ? tops : tops.filter((name) => MODEL_SUFFIX.test(name));
  return `${only.replace(MODEL_SUFFIX, "")}.zip`;
}

export async function parcelOf(picked: readonly Picked[]): Promise<File> {
  if (picked.length === 1) return (picked[0] as Picked).file;
  const zip = downloadZip(picked.map(({ path, file }) => ({ name: path, input: file })));
  return new File([await zip.blob()], nameOf(picked));
}
