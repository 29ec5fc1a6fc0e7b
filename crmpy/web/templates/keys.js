// Keys, selection and a guard against double clicks. Every page works without this.
"use strict";
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const rows = all("[data-row]");
const boxes = all("input[name=item]");
const everything = document.querySelector("[data-all]");
const currentRow = () => document.activeElement.closest("[data-row]");

function showSelection() {
  const count = boxes.filter((box) => box.checked).length;
  everything.checked = count === boxes.length;
  everything.indeterminate = count > 0 && count < boxes.length;
  document.querySelector("[data-selected]").textContent = count ? `${count} selected` : "Select all";
  for (const button of all("[data-bulk]")) button.disabled = !count;
}

function controlFor(key) {
  const outsideRows = all("[data-key]").filter((it) => !it.closest("[data-row]"));
  const inRow = currentRow() ? all("[data-key]", currentRow()) : [];
  return (
    all("[data-bulk]").find((it) => it.dataset.bulk === key && !it.disabled) ??
    [...inRow, ...outsideRows].find((it) => it.dataset.key === key)
  );
}

addEventListener("keydown", (event) => {
  const typing = event.target.matches("input:not([type=checkbox]), textarea, select");
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
  const step = { j: 1, k: -1 }[event.key];
  const control = controlFor(event.key);
  if (step) rows[Math.max(0, rows.indexOf(currentRow()) + step)]?.focus();
  else if (!control || event.repeat) return;
  else if (control.type === "search") control.select(), control.focus();
  else control.click();
  event.preventDefault();
});

addEventListener("change", ({ target }) => {
  if (target === everything) for (const box of boxes) box.checked = everything.checked;
  if (everything) showSelection();
  if (target.matches(".filters select, .filters [type=checkbox]")) target.form.requestSubmit();
  if (target.dataset.limit) {
    const over = target.files[0]?.size > Number(target.dataset.limit);
    target.setCustomValidity(over ? "That file is over the limit." : "");
    target.reportValidity();
  }
});

addEventListener("click", (event) => {
  // The page may have been replaced since the first click, with another message under the pointer.
  if (event.detail > 1 && event.target.closest("button")) event.preventDefault();
  if (event.target.matches("[data-dismiss]")) {
    event.preventDefault();
    event.target.parentElement.remove();
  }
});

addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (document.body.ariaBusy) return event.preventDefault();
  document.body.ariaBusy = "true";
  sessionStorage.place = JSON.stringify([location.pathname, rows.indexOf(currentRow()), scrollY]);
});

addEventListener("pageshow", () => {
  document.body.ariaBusy = null;
  if (everything) showSelection();
  if (!document.querySelector(".notice")) return;
  // After an action, go on from the same place in the list.
  const [path, row, scrolled] = JSON.parse(sessionStorage.place ?? "[]");
  if (path === location.pathname) {
    scrollTo(0, scrolled);
    rows[Math.min(row, rows.length - 1)]?.focus();
  }
  history.replaceState(null, "", document.querySelector("[data-dismiss]").href);
});
