// Packs the files of a folder for the import, which takes one archive.

const BLOCK = 512;
const encoder = new TextEncoder();

/**
 * @param {string} type
 * @param {Blob} content
 * @param {string} mode
 * @returns {BlobPart[]}
 */
function entry(type, content, mode = "0000644") {
  const header = new Uint8Array(BLOCK);
  /** @type {(offset: number, text: string) => void} */
  const put = (offset, text) => header.set(encoder.encode(text), offset);
  put(0, "-");
  put(100, mode);
  put(124, content.size.toString(8).padStart(11, "0"));
  put(148, `        ${type}`);
  put(257, "ustar  ");
  put(148, `${header.reduce((sum, byte) => sum + byte).toString(8).padStart(6, "0")}\0`);
  return [header, content, new Uint8Array(-content.size & (BLOCK - 1))];
}

/**
 * Every path goes in GNU's entry for a long name, so none is cut. A browser does not know which files are executable,
 * so those that start with `#!` count as such.
 * @param {[path: string, file: File][]} files
 */
export async function tar(files) {
  const starts = await Promise.all(files.map(([, file]) => file.slice(0, 2).text()));
  const parts = files.flatMap(([path, file], index) => [
    ...entry("L", new Blob([path, "\0"])),
    ...entry("0", file, starts[index] === "#!" ? "0000755" : "0000644"),
  ]);
  return new Blob([...parts, new Uint8Array(2 * BLOCK)]);
}
