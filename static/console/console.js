// Conveniences for every page. Each form also works without them.

function closeMenus(except) {
  for (const menu of document.querySelectorAll("details.menu[open]")) {
    if (!menu.contains(except)) menu.open = false;
  }
}

document.addEventListener("click", ({ target }) => {
  closeMenus(target);
  const fold = target.closest("[data-unfolds]");
  fold?.setAttribute("aria-expanded", fold.getAttribute("aria-expanded") === "false");
});

// Keys change a closed drop-down at every step, so a choice made with them waits for Enter or the button.
let isUsingKeys = false;
document.addEventListener("pointerdown", () => (isUsingKeys = false));

function isUnsent(select) {
  return select.selectedIndex !== (select.querySelector("[selected]")?.index ?? 0);
}

document.addEventListener("keydown", (event) => {
  isUsingKeys = true;
  if (event.key === "Enter" && event.target.matches("[data-auto-submit] select") && isUnsent(event.target)) {
    event.preventDefault();
    event.target.form.requestSubmit();
  }
  if (event.key === "Escape") {
    event.target.closest("details.menu")?.querySelector("summary").focus();
    closeMenus(null);
  }
  const search = document.querySelector("[type=search]");
  if (event.key === "/" && search && !event.target.matches("input:not([type=checkbox]), textarea, select")) {
    event.preventDefault();
    search.focus();
  }
});

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
  if (!question || confirm(question)) return;
  event.preventDefault();
  if (event.target.matches("[data-auto-submit]")) event.target.reset();
});

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-auto-submit] select") && !isUsingKeys) target.form.requestSubmit();
  if (target.matches("[data-largest]")) {
    // The server could refuse it only once all of it had arrived.
    const { largest } = target.dataset;
    const isTooLarge = target.files[0]?.size > largest;
    target.setCustomValidity(isTooLarge ? `This file is over the limit of ${largest / 1e6} MB.` : "");
    target.reportValidity();
  }
});
