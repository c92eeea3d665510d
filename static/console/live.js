// Keeps elements marked `data-live` (with an id) current, every `data-refresh` seconds.
// They are patched in place, so focus, ticks and open menus survive.
(() => {
  const USER_STATE = new Set(["open", "checked", "selected"]);
  let timer;
  let lastGood = new Date();

  function patch(old, fresh) {
    if (old.nodeType !== Node.ELEMENT_NODE) {
      if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
      return;
    }
    for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
      const value = fresh.getAttribute(name);
      if (USER_STATE.has(name) || value === old.getAttribute(name)) continue;
      if (value === null) old.removeAttribute(name);
      else old.setAttribute(name, value);
    }
    patchChildren(old, fresh);
  }

  function patchChildren(old, fresh) {
    const key = (node) => node.getAttribute?.("id") ?? null;
    const wanted = new Set([...fresh.children].map(key));
    const byKey = new Map();
    for (const child of [...old.children].filter(key)) {
      if (wanted.has(key(child))) byKey.set(key(child), child);
      else child.remove();
    }
    let place = old.firstChild;
    for (const node of [...fresh.childNodes]) {
      let match = byKey.get(key(node));
      if (!key(node) && place?.nodeName === node.nodeName && !key(place)) match = place;
      // Moving an element would close its open drop-down, so what is in its way moves instead.
      while (match && match !== place && match.contains(document.activeElement)) {
        const next = place.nextSibling;
        place.remove();
        place = next;
      }
      if (match && match === place) place = place.nextSibling;
      else old.insertBefore(match ?? node, place);
      if (match) patch(match, node);
    }
    while (place) {
      const next = place.nextSibling;
      place.remove();
      place = next;
    }
  }

  function showStale(why) {
    const notice = document.getElementById("stale");
    notice.hidden = !why;
    notice.querySelector("span").textContent = `${why} It shows how things stood at ${lastGood.toLocaleTimeString()}.`;
  }

  async function refresh() {
    if (document.hidden) return;
    try {
      const options = { headers: { "X-Refresh": "1" }, redirect: "manual", signal: AbortSignal.timeout(10000) };
      const response = await fetch(location.href, options);
      if (response.ok) {
        const page = new DOMParser().parseFromString(await response.text(), "text/html");
        for (const old of document.querySelectorAll("[data-live]")) {
          const fresh = page.getElementById(old.id);
          if (fresh) patch(old, fresh);
        }
        lastGood = new Date();
        showStale("");
        document.dispatchEvent(new Event("refreshed"));
      } else {
        showStale(response.status ? `The server answers with error ${response.status}.` : "You are signed out.");
      }
    } catch {
      showStale("The server does not answer.");
    }
    plan();
  }

  function plan() {
    clearTimeout(timer);
    const isLive = document.querySelector("[data-live-switch]:checked");
    const seconds = isLive ? 1 : Number(document.querySelector("[data-refresh]")?.dataset.refresh);
    if (seconds) timer = setTimeout(refresh, seconds * 1000);
  }

  const liveSwitch = document.querySelector("[data-live-switch]");
  if (liveSwitch) {
    liveSwitch.checked = sessionStorage.getItem("live") === "true";
    liveSwitch.addEventListener("change", () => {
      sessionStorage.setItem("live", liveSwitch.checked);
      refresh();
    });
  }
  document.addEventListener("visibilitychange", () => document.querySelector("[data-refresh]") && refresh());
  plan();
})();
