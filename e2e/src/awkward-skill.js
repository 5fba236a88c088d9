import { skillMd } from "./files.js";

/**
 * Contents and names that a careless server would change on the way. Built here, because git may change them too.
 * @type {import("./files.js").Files}
 */
export const AWKWARD_SKILL = {
  "awkward/SKILL.md": skillMd("awkward", "Every line of this file ends in CRLF.").replaceAll("\n", "\r\n"),
  "awkward/assets/every-byte.bin": Uint8Array.from({ length: 256 }, (_, byte) => byte),
  "awkward/assets/latin-1.txt": Buffer.from("déjà vu\n", "latin1"),
  "awkward/empty.txt": "",
  "awkward/references/bom.md": "\uFEFF# After a byte order mark\n",
  "awkward/references/crlf.md": "one\r\ntwo\r\nno final newline",
  "awkward/odd names/100% sure.md": "A percent sign.\n",
  "awkward/odd names/a b.md": "A space.\n",
  "awkward/odd names/a%20b.md": "Looks encoded, but is not.\n",
  "awkward/odd names/#1 Q&A+.md": "Not a fragment.\n",
  "awkward/odd names/crème brûlée.md": "Accents.\n",
};
