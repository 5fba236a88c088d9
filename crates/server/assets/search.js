// The search dialog: "/" or Ctrl-K opens it, the arrow keys move, and Enter goes to the first hit.

import { one } from "./dom.js";

/** So that typing a word is one search. */
const PAUSE_MS = 100;

export function startSearch() {
  const dialog = one(document, "#search", HTMLDialogElement);
  const input = one(dialog, "input", HTMLInputElement);
  const results = one(dialog, "[data-results]", HTMLElement);
  let asking = new AbortController();
  let shown = Promise.resolve();

  /** @param {AbortSignal} signal */
  async function show(signal) {
    await new Promise((done) => setTimeout(done, PAUSE_MS));
    const page = await fetch(`/search?${new URLSearchParams({ q: input.value })}`, { signal }).then((it) => it.text()).catch(() => "");
    const found = new DOMParser().parseFromString(page, "text/html").querySelector("#results");
    if (!signal.aborted) results.replaceChildren(...(found?.children ?? []));
  }

  input.addEventListener("input", () => {
    asking.abort();
    asking = new AbortController();
    shown = show(asking.signal);
  });

  input.form?.addEventListener("submit", async (event) => {
    event.preventDefault();
    await shown;
    location.assign(results.querySelector("a")?.href ?? `/search?${new URLSearchParams({ q: input.value })}`);
  });

  dialog.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Escape") dialog.close();
    if (!step) return;
    event.preventDefault();
    const stops = [input, ...results.querySelectorAll("a")];
    stops.at((stops.findIndex((stop) => stop === document.activeElement) + step) % stops.length)?.focus();
  });

  dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());

  document.addEventListener("keydown", (event) => {
    const isTyping = event.target instanceof Element && event.target.matches("input, textarea, select");
    if (!((event.key === "/" && !isTyping) || (event.key === "k" && (event.ctrlKey || event.metaKey)))) return;
    event.preventDefault();
    dialog.showModal();
    input.select();
  });
}
