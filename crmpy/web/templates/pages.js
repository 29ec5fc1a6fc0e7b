// Keys, selection, and marking mail without moving the list. Every page works without this.
"use strict";
// A release cannot be undone, so a key that bounces must not reach the next message.
const RELEASE_PAUSE_MS = 400;
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const one = (selector, within = document) => within.querySelector(selector);
const rows = all("[data-row]");
const isOpen = (row) => !row.matches(".settled, [aria-busy]");
const boxes = () => all("input[name=item]:enabled");
const everything = one("[data-all]");
const currentRow = () => document.activeElement.closest("[data-row]");
let movedOnAt = -Infinity;
let usingKeys = false;

function showSelection() {
  const count = boxes().filter((box) => box.checked).length;
  everything.checked = count > 0 && count === boxes().length;
  everything.indeterminate = count > 0 && !everything.checked;
  one("[data-selected]").textContent = count ? `${count} selected` : "Select all";
  for (const button of all("[data-bulk]")) button.disabled = !count;
}

function controlFor(key) {
  const answers = (it) => it.dataset.key.split(" ").includes(key) && !it.hidden;
  const outsideRows = all("[data-key]").filter((it) => !it.closest("[data-row]"));
  const inRow = currentRow() ? all("[data-key]", currentRow()) : [];
  const bulk = (wanted) => all("[data-bulk]:enabled").find((it) => it.dataset.bulk === wanted);
  // While any message is selected, these keys are for the selection alone.
  if (one("[data-bulk]:enabled") && ["g", "r", "s"].includes(key)) {
    return bulk(key) ?? (key === "g" ? bulk("r") : undefined);
  }
  return [...inRow, ...outsideRows].find(answers);
}

function showNotice(notice) {
  one(".notice")?.remove();
  document.body.append(notice);
}

function showFailure(text) {
  const notice = Object.assign(document.createElement("div"), { className: "notice trouble" });
  notice.role = "alert";
  notice.textContent = text;
  showNotice(notice);
}

// Rows keep their places and no new one appears, so a second tap meets the same message.
function showResult(page, acted) {
  const notice = one(".notice", page);
  if (!notice) return showFailure(`${one("h1", page)?.textContent ?? "It failed"}. Load the page again.`);
  const settled = JSON.parse(notice.dataset.settled);
  for (const row of acted) {
    const recipients = page.getElementById(row.id)?.querySelector(".to");
    row.style.minHeight = `${row.getBoundingClientRect().height}px`;
    if (recipients) one(".to", row)?.replaceWith(recipients);
    if (!(row.id in settled)) continue;
    row.classList.add("settled");
    one(".actions", row).dataset.result = settled[row.id];
    for (const control of all("input, button", row)) Object.assign(control, { disabled: true, checked: false });
  }
  if (one(".tabs", page)) one(".tabs").replaceWith(one(".tabs", page));
  showNotice(notice);
  // The next page would now start too far on, past messages that nobody has seen.
  one(".pager")?.remove();
  one(".refresh").hidden = false;
}

async function markInPlace(form, button) {
  const own = button.closest("[data-row]");
  const acted = own ? [own] : boxes().filter((it) => it.checked).map((it) => it.closest("[data-row]"));
  if (!acted.every(isOpen)) return;
  const body = new URLSearchParams(new FormData(form, button));
  for (const row of acted) row.ariaBusy = "true";
  const from = currentRow();
  from?.focus({ preventScroll: true });
  try {
    const answer = await fetch(form.action, { method: "POST", body });
    showResult(new DOMParser().parseFromString(await answer.text(), "text/html"), acted);
  } catch {
    showFailure("The server did not answer. Load the page again to see what was done.");
  }
  for (const row of acted) row.ariaBusy = null;
  showSelection();
  if (from && from === currentRow() && !isOpen(from)) {
    // Scrolling would put another message under a finger or a pointer.
    rows.slice(rows.indexOf(from)).find(isOpen)?.focus({ preventScroll: !usingKeys });
    movedOnAt = performance.now();
  }
}

addEventListener("pointerdown", () => (usingKeys = false));

addEventListener("keydown", (event) => {
  const typing = event.target.matches("input:not([type=checkbox]), textarea, select");
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
  usingKeys = true;
  const step = { j: 1, k: -1 }[event.key];
  const control = controlFor(event.key);
  if (step) rows[Math.max(0, rows.indexOf(currentRow()) + step)]?.focus();
  else if (!control || event.repeat) return;
  else if (control.type === "search") control.select(), control.focus();
  else if (control.value?.startsWith("release:") && performance.now() - movedOnAt < RELEASE_PAUSE_MS) return;
  else control.click();
  event.preventDefault();
});

addEventListener("change", ({ target }) => {
  if (target === everything) for (const box of boxes()) box.checked = everything.checked;
  if (everything) showSelection();
  if (target.matches(".filters select, .filters [type=checkbox]")) target.form.requestSubmit();
  if (target.dataset.limit) {
    const fields = all("[data-limit]", target.form);
    const size = fields.flatMap((it) => [...it.files]).reduce((sum, file) => sum + file.size, 0);
    for (const field of fields) field.setCustomValidity("");
    if (size > Number(target.dataset.limit)) target.setCustomValidity("That is over the limit.");
    target.reportValidity();
  }
});

addEventListener("click", (event) => {
  if (event.target.matches("[readonly]")) event.target.select();
  if (event.target.matches("[data-dismiss]")) {
    event.preventDefault();
    event.target.parentElement.remove();
  }
});

addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (event.target.matches(".queue")) {
    event.preventDefault();
    markInPlace(event.target, event.submitter);
  } else if (document.body.ariaBusy) event.preventDefault();
  else document.body.ariaBusy = "true";
});

addEventListener("pageshow", () => {
  document.body.ariaBusy = null;
  if (everything) showSelection();
  if (!one(".notice")) return;
  document.getElementById(one(".notice").dataset.focus)?.focus();
  history.replaceState(null, "", one("[data-dismiss]").href);
});
