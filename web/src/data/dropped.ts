/** What the user dropped or picked, as the body of one upload. */
import { type Entry, tar } from "../lib/tar";

export interface Parcel {
  name: string;
  files: number;
  body: Blob;
}

async function listFolder(folder: FileSystemDirectoryEntry) {
  const reader = folder.createReader();
  const children: FileSystemEntry[] = [];
  for (;;) {
    const batch = await new Promise<FileSystemEntry[]>((...settle) =>
      reader.readEntries(...settle),
    );
    if (!batch.length) return children;
    children.push(...batch);
  }
}

async function walk(entry: FileSystemEntry): Promise<Entry[]> {
  if (entry.isDirectory)
    return (
      await Promise.all((await listFolder(entry as FileSystemDirectoryEntry)).map(walk))
    ).flat();
  const file = await new Promise<File>((...settle) =>
    (entry as FileSystemFileEntry).file(...settle),
  );
  return [{ path: entry.fullPath.slice(1), file }];
}

/** One file goes as it is, since it may be an archive. Paths in a folder are relative to it. */
function pack(entries: Entry[]): Parcel {
  const [first] = entries;
  if (!first) throw new Error("There are no files in that.");
  const [top = ""] = first.path.split("/");
  if (entries.length === 1 && top === first.path) return { name: top, files: 1, body: first.file };
  const isFolder = entries.every(({ path }) => path.startsWith(`${top}/`));
  const inside = entries.map(({ path, file }) => ({
    path: path.slice(isFolder ? top.length + 1 : 0),
    file,
  }));
  inside.sort((a, b) => (a.path < b.path ? -1 : 1));
  return { name: isFolder ? top : "files", files: entries.length, body: tar(inside) };
}

export async function parcelOfDrop({ items }: DataTransfer) {
  const roots = [...items].flatMap((item) => item.webkitGetAsEntry() ?? []);
  return pack((await Promise.all(roots.map(walk))).flat());
}

export const parcelOfFiles = async (files: File[]) =>
  pack(files.map((file) => ({ path: file.webkitRelativePath || file.name, file })));
