/** Packs files as a GNU tar. The result refers to the files, so nothing is read into memory. */

export interface Entry {
  path: string;
  file: Blob;
}

const BLOCK = 512;
const NAME_LENGTH = 100;
const LARGEST_FILE = 8 ** 11 - 1;
const encoder = new TextEncoder();

const padding = (size: number) => new Uint8Array((BLOCK - (size % BLOCK)) % BLOCK);

function header(name: Uint8Array, size: number, type: string) {
  const block = new Uint8Array(BLOCK);
  const put = (offset: number, text: string) => block.set(encoder.encode(text), offset);
  block.set(name.subarray(0, NAME_LENGTH));
  put(100, "0000644");
  put(124, size.toString(8).padStart(11, "0"));
  put(136, "0".repeat(11));
  put(148, " ".repeat(8));
  put(156, type);
  put(257, "ustar  ");
  const checksum = block.reduce((sum, byte) => sum + byte, 0);
  put(148, `${checksum.toString(8).padStart(6, "0")}\0`);
  return block;
}

export function tar(entries: Entry[]): Blob {
  const parts = entries.flatMap(({ path, file }) => {
    if (file.size > LARGEST_FILE) throw new Error(`${path} is larger than 8 GiB.`);
    const name = encoder.encode(`${path}\0`);
    const longName = [
      header(encoder.encode("././@LongLink"), name.length, "L"),
      name,
      padding(name.length),
    ];
    const content = [header(name, file.size, "0"), file, padding(file.size)];
    return name.length > NAME_LENGTH ? [...longName, ...content] : content;
  });
  return new Blob([...parts, new Uint8Array(2 * BLOCK)]);
}
