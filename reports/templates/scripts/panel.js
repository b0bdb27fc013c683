// The panel, which shows one of the page's <template data-view="..."> elements.

const panel = document.getElementById("panel");
const panelBody = document.getElementById("panel-body");
const VIEWS = new Map(all("template[data-view]").map((template) => [template.dataset.view, template]));

function showView(name) {
  if (!VIEWS.has(name)) name = "";
  if (name === (panel.dataset.view ?? "")) return;
  panel.dataset.view = name;
  for (const plot of all(".js-plotly-plot", panelBody)) Plotly.purge(plot);
  panelBody.replaceChildren(name && VIEWS.get(name).content.cloneNode(true));
  if (!name) return panel.close();
  if (!panel.open) panel.showModal();
  if (!panel.contains(document.activeElement)) panel.querySelector("button").focus();
  panel.scrollTop = 0;
}

panel.addEventListener("click", ({ target, offsetX }) => {
  if (target === panel && offsetX < 0) panel.close(); // on the backdrop
});
