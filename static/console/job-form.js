// Shows the chosen command's fields and keeps the preview current, by asking the server for both.
(() => {
  const form = document.getElementById("job-form");
  let command = form.elements.command.value;
  let timer, request;

  async function update() {
    request?.abort();
    request = new AbortController();
    const body = new URLSearchParams(new FormData(form));
    body.set("preview", "");
    let page;
    try {
      const response = await fetch(form.action, { method: "POST", body, signal: request.signal });
      page = new DOMParser().parseFromString(await response.text(), "text/html");
    } catch {
      return; // Overtaken or offline. OK still says what is missing.
    }
    if (!page.getElementById("preview")) return;
    const parts = command === body.get("command") ? ["preview"] : ["preview", "of-command"];
    const focused = document.activeElement.id;
    command = body.get("command");
    for (const id of parts) document.getElementById(id).replaceChildren(...page.getElementById(id).childNodes);
    if (document.activeElement === document.body) document.getElementById(focused)?.focus();
  }

  form.addEventListener("input", ({ target }) => {
    request?.abort();
    clearTimeout(timer);
    timer = setTimeout(update, target.matches("select") ? 0 : 300);
  });
})();
