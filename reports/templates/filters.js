// The filters and the open cell live in the URL's fragment, so any view can be sent as a link.
const form = document.getElementById("filters");
const state = () => new URLSearchParams(location.hash.slice(1));
let shown = null;

function change(name, value) {
  const next = state();
  if (value) next.set(name, value); else next.delete(name);
  history.replaceState(null, "", `#${next}`);
  apply();
}

function apply() {
  const wanted = Object.fromEntries(["claim", "model", "verdict"].map((name) => [name, state().get(name) ?? ""]));
  const has = (text, name) => text.toLowerCase().includes(wanted[name].trim().toLowerCase());
  for (const [name, value] of Object.entries(wanted)) form.elements[name].value = value;
  for (const item of document.querySelectorAll("main [data-subject]")) item.hidden = !has(item.dataset.subject, "model");
  for (const row of document.querySelectorAll("tr[data-claim]")) {
    const cells = [...row.querySelectorAll("td:not([hidden])")];
    const matches = (cell) => !wanted.verdict || cell.dataset.verdict === wanted.verdict;
    cells.forEach((cell) => cell.classList.toggle("dimmed", !matches(cell)));
    row.hidden = !has(row.dataset.claim, "claim") || !cells.some(matches);
  }
  for (const part of document.querySelectorAll(".grid tbody, .paper")) {
    part.hidden = !part.querySelector("tr[data-claim]:not([hidden])");
  }
  for (const group of document.querySelectorAll("[data-group]")) {
    const columns = group.closest("thead").querySelectorAll("[data-in]:not([hidden])");
    const count = [...columns].filter((item) => item.dataset.in === group.dataset.group).length;
    group.hidden = !count;
    group.colSpan = count || 1;
  }
  document.getElementById("nothing").hidden = Boolean(document.querySelector(".paper:not([hidden])"));
  const open = state().get("open");
  if (open !== shown) show((shown = open));
}

form.addEventListener("input", (event) => change(event.target.name, event.target.value));
form.addEventListener("submit", (event) => event.preventDefault());
document.addEventListener("click", (event) => {
  const button = event.target.closest("[data-open]");
  if (button) change("open", button.dataset.open);
});
panel.addEventListener("close", () => panel.open || change("open", ""));
addEventListener("hashchange", apply);
apply();
