// Ticking jobs, confirming a delete, and following a run's output.
(() => {
  const ticked = (form) => [...form.querySelectorAll("[name=job]:is(:checked, [type=hidden])")];
  const list = document.getElementById("ticked");

  function countTicks() {
    const count = ticked(list).length;
    for (const button of list.querySelectorAll(".bulk button")) {
      button.disabled = button.value === "change" ? count !== 1 : count === 0;
    }
    document.getElementById("tick-count").textContent = count ? `${count} ticked` : "Tick jobs to act on them";
  }

  if (list?.querySelector(".bulk")) {
    list.addEventListener("change", ({ target }) => {
      if (target.id === "tick-all") {
        for (const box of list.querySelectorAll("[name=job]")) box.checked = target.checked;
      }
      countTicks();
    });
    // Enter on a tick box would press the first button, Run now.
    list.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && event.target.type === "checkbox") event.preventDefault();
    });
    document.addEventListener("refreshed", countTicks);
    addEventListener("pageshow", countTicks);
  }

  const dialog = document.getElementById("delete-dialog");
  dialog?.querySelector("[data-close]").addEventListener("click", () => dialog.close());
  dialog?.closest("form").addEventListener("submit", (event) => {
    const form = event.target;
    const isConfirmed = event.submitter.hasAttribute("data-confirmed");
    form.elements.confirmed.value = isConfirmed ? "yes" : "";
    if (event.submitter.value !== "delete" || isConfirmed) return;
    event.preventDefault();
    const names = ticked(form).map((box) => box.dataset.name ?? box.getAttribute("aria-label"));
    dialog.querySelector("h2").textContent = names.length === 1 ? "Delete this job?" : `Delete ${names.length} jobs?`;
    dialog.querySelector("ul").replaceChildren(
      ...names.map((name) => Object.assign(document.createElement("li"), { textContent: name })),
    );
    dialog.showModal();
  });

  const output = document.getElementById("output");
  async function follow() {
    const response = await fetch(`${location.pathname}?after=${output.dataset.position}`);
    const { text, position } = await response.json();
    const isAtEnd = output.scrollHeight - output.scrollTop - output.clientHeight < 30;
    output.dataset.position = position;
    if (text) output.append(text);
    if (isAtEnd) output.scrollTop = output.scrollHeight;
  }
  if (output) {
    if (document.querySelector("[data-refresh]")) output.scrollTop = output.scrollHeight;
    let turn = Promise.resolve(); // One request at a time, or a piece could be added twice.
    document.addEventListener("refreshed", () => (turn = turn.then(follow, follow)));
  }
})();
