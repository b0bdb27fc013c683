// The filters and the open panel live in the address, so that any view can be sent as a link.
// Filtering takes one step of the history, and so does opening the panel: Back undoes each in turn.

const address = () => new URLSearchParams(location.hash.slice(1));

async function render() {
  const wanted = {};
  for (const field of filters.elements) {
    wanted[field.name] = address().get(field.name) ?? "";
    if (field.value !== wanted[field.name]) field.value = wanted[field.name];
  }
  document.body.ariaBusy = "true";
  applyFilters(wanted);
  showView(address().get("open"));
  markRepeats();
  await drawVisible();
  document.body.ariaBusy = "false";
}

function go(name, value, step) {
  const next = address();
  if (value) next.set(name, value);
  else next.delete(name);
  const continues = step === null || history.state === step;
  history[continues ? "replaceState" : "pushState"](step, "", `#${next}`);
  render();
}

filters.addEventListener("submit", (event) => event.preventDefault());
filters.addEventListener("input", ({ target }) => go(target.name, target.value, "filter"));

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (link.dataset.jump) return document.getElementById(link.dataset.jump).scrollIntoView();
  const view = new URLSearchParams(link.hash.slice(1)).get("open");
  go("open", view, panel.open ? history.state : "panel");
});

panel.addEventListener("close", () => {
  if (panel.open || !address().has("open")) return; // the address closed it
  if (history.state === "panel") history.back();
  else go("open", "", null); // the page was opened at this view
});

addEventListener("popstate", render);
addEventListener("resize", drawVisible);
render();
