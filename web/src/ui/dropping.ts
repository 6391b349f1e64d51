// Files and folders that are dropped on an element.
import { useState } from "preact/hooks";

/** Its path is from the folder that was dropped or chosen, with that folder's name. */
export interface Picked {
  path: string;
  file: File;
}

export const pickedIn = (files: FileList | null | undefined): Picked[] =>
  [...(files ?? [])].map((file) => ({ path: file.webkitRelativePath || file.name, file }));

async function filesOf(entry: FileSystemEntry): Promise<Picked[]> {
  if (entry.isFile) {
    const file = await new Promise<File>((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject));
    return [{ path: entry.fullPath.slice(1), file }];
  }
  const [reader, found] = [(entry as FileSystemDirectoryEntry).createReader(), [] as Picked[]];
  // A reader gives a folder's entries some at a time.
  while (true) {
    const some = await new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
    if (!some.length) return found;
    for (const each of some.filter(({ name }) => !name.startsWith("."))) found.push(...(await filesOf(each)));
  }
}

async function droppedIn({ items, files }: DataTransfer): Promise<Picked[]> {
  const entries = [...items].flatMap((item) => item.webkitGetAsEntry() ?? []);
  return entries.some(({ isDirectory }) => isDirectory)
    ? (await Promise.all(entries.map(filesOf))).flat()
    : pickedIn(files);
}

interface Dropping {
  isOver: boolean;
  handlers: Record<"onDragOver" | "onDragLeave" | "onDrop", (event: DragEvent) => void>;
}

export function useDropping(onPicked: (picked: Picked[]) => void): Dropping {
  const [isOver, setOver] = useState(false);
  return {
    isOver,
    handlers: {
      onDragOver(event) {
        event.preventDefault();
        setOver(true);
      },
      onDragLeave: () => setOver(false),
      onDrop(event) {
        event.preventDefault();
        setOver(false);
        if (event.dataTransfer) droppedIn(event.dataTransfer).then(onPicked);
      },
    },
  };
}
