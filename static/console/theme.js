// Runs before the first paint: follows the device's theme, and tells the server the browser's time zone.
(() => {
  const root = document.documentElement;
  root.classList.add("js");
  if (root.dataset.theme === "auto") {
    const dark = matchMedia("(prefers-color-scheme: dark)");
    const follow = () => (root.dataset.bsTheme = dark.matches ? "dark" : "light");
    dark.addEventListener("change", follow);
    follow();
  }
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  document.cookie = `scheduler_browser_zone=${zone}; path=/; max-age=31536000; samesite=lax`;
})();
