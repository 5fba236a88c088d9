// Importing: take a file or a folder, show what would be repaired or refused, and save only when that is confirmed.

import { api, attempt } from "./api.js";
import { counted, leave, one, reportLine } from "./dom.js";
import { tar } from "./tar.js";

/** @typedef {[path: string, file: File]} Found */
/** @typedef {{name: string, body: Blob} | {url: string}} Source */
/** @typedef {{path: string, line: number, message: string}} Finding */
/** @typedef {{source: string, name: string?, status: string, repairs: string[], notes: string[], findings: Finding[], error: string?}} Imported */

/** The server leaves these out too. They are only spared the upload, which they could fill. */
const BULKY = /(^|\/)(\.git|node_modules|\.venv)(\/|$)/;
const LINES_SHOWN = 300;

/**
 * @param {FileSystemEntry} entry
 * @returns {Promise<Found[]>}
 */
async function walk(entry) {
  const path = entry.fullPath.slice(1);
  if (BULKY.test(path)) return [];
  if (entry.isFile) return [[path, await new Promise((done, fail) => /** @type {FileSystemFileEntry} */ (entry).file(done, fail))]];
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  /** @type {Found[]} */
  let found = [];
  for (;;) {
    /** @type {FileSystemEntry[]} */
    const some = await new Promise((done, fail) => reader.readEntries(done, fail));
    if (some.length === 0) return found;
    found = found.concat(...(await Promise.all(some.map(walk))));
  }
}

/**
 * @param {Found[]} files
 * @returns {Promise<Source>}
 */
async function packed(files) {
  const isOneFile = files.length === 1 && !files[0][0].includes("/");
  return isOneFile ? { name: files[0][0], body: files[0][1] } : { name: "upload.tar", body: await tar(files) };
}

/** @param {Imported} skill */
function line(skill) {
  const findings = skill.findings.map((it) => `${it.path}:${it.line}: ${it.message}`);
  const details = [...(skill.error ? [skill.error] : []), ...skill.repairs.map((it) => `Repaired: ${it}`), ...findings, ...skill.notes];
  const tone = skill.error ? "danger" : details.length > 0 ? "warning" : skill.status === "unchanged" ? "" : "good";
  const status = { created: "new", updated: "changed" }[skill.status] ?? skill.status;
  return { weight: skill.error ? 2 : Math.min(details.length, 1), row: reportLine(tone, status, skill.name ?? skill.source, details) };
}

export function startImport() {
  const dialog = document.querySelector("#import");
  if (!(dialog instanceof HTMLDialogElement)) return;
  const form = one(dialog, "[data-plan]", HTMLFormElement);
  const confirm = one(form, "button.primary", HTMLButtonElement);
  const [summary, list] = [one(form, "[data-summary]", HTMLElement), one(form, "[data-report]", HTMLElement)];
  /** @type {Source} */
  let source;

  /**
   * @param {boolean} isDryRun
   * @returns {Promise<{skills: Imported[], left_out: string[], toSave: number}>}
   */
  const send = async (isDryRun) => {
    const path = `/collections/${dialog.dataset.collection}/import`;
    const message = one(form, "[name=message]", HTMLInputElement).value;
    const report = await ("url" in source
      ? api("POST", `${path}/git`, { ...source, message, dry_run: isDryRun })
      : api("POST", `${path}?${new URLSearchParams({ file_name: source.name, message, dry_run: String(isDryRun) })}`, source.body));
    if (report.pinned_url) source = { url: report.pinned_url };
    return { ...report, toSave: report.skills.filter((/** @type {Imported} */ it) => /created|updated/.test(it.status)).length };
  };

  /** @param {Promise<Source> | Source} chosen */
  const check = (chosen) =>
    attempt(form, async () => {
      confirm.disabled = true;
      list.replaceChildren();
      summary.textContent = "Looking at it…";
      try {
        source = await chosen;
        const { skills, left_out, toSave } = await send(true);
        const rows = skills.map(line).sort((a, b) => b.weight - a.weight).map(({ row }) => row);
        list.append(...rows.slice(0, LINES_SHOWN), ...left_out.slice(0, LINES_SHOWN).map((it) => reportLine("", "left out", it, [])));
        const [refused, repaired] = [skills.filter((it) => it.error), skills.filter((it) => it.repairs.length > 0)];
        const cut = rows.length > LINES_SHOWN ? ` The first ${LINES_SHOWN} are listed.` : "";
        summary.textContent = `${counted(skills.length, "skill")}: ${toSave} to save as drafts, ${repaired.length} with repairs, ${refused.length} refused.${cut}`;
        Object.assign(confirm, { disabled: toSave === 0, textContent: `Import ${counted(toSave, "skill")}` });
      } catch (error) {
        summary.textContent = "";
        throw error;
      }
    });

  const address = one(dialog, "[name=url]", HTMLInputElement);
  address.form?.addEventListener("submit", (event) => {
    event.preventDefault();
    check({ url: address.value });
  });

  for (const input of /** @type {NodeListOf<HTMLInputElement>} */ (dialog.querySelectorAll("[type=file]"))) {
    input.addEventListener("change", () => {
      const files = [...(input.files ?? [])].map((file) => /** @type {Found} */ ([file.webkitRelativePath || file.name, file]));
      if (files.length > 0) check(packed(files.filter(([path]) => !BULKY.test(path))));
      input.value = "";
    });
  }

  document.addEventListener("dragover", (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault());
  document.addEventListener("drop", (event) => {
    const items = [...(event.dataTransfer?.items ?? [])].filter((item) => item.kind === "file");
    if (items.length === 0) return;
    event.preventDefault();
    if (!dialog.open) dialog.showModal();
    // What was dropped can be asked for only now, before anything is awaited.
    const dropped = items.map((item) => /** @type {const} */ ([item.webkitGetAsEntry(), item.getAsFile()]));
    const found = dropped.map(([entry, file]) => (entry ? walk(entry) : /** @type {Found[]} */ (file ? [[file.name, file]] : [])));
    check(Promise.all(found).then((each) => packed(each.flat())));
  });

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(form, async () => leave(`Saved ${counted((await send(false)).toSave, "draft")}.`));
  });
}
