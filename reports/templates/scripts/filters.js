// Showing only the results that match the search, the model and the verdict.

const filters = document.getElementById("filters");
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const searchTerms = () => termsOf(filters.elements.claim.value);
const openedByFilter = new Set();

// A test of whether a result's line matches, by its words or by a name in one of its figures.
function matcher({ claim, model, verdict }) {
  const terms = termsOf(claim);
  const naming = FIGURES.map((figure) => pointsNamed(figure, terms).length > 0);
  return (line) => {
    const own = line.dataset;
    if ((model && own.model !== model) || (verdict && own.verdict !== verdict)) return false;
    const words = plain(`${line.closest(".claim").dataset.words} ${own.words}`);
    return hasTerms(words, terms) || own.figures.split(" ").some((number) => naming[number]);
  };
}

function applyFilters(wanted) {
  const matches = matcher(wanted);
  const isFiltered = Object.values(wanted).some(Boolean);
  document.body.classList.toggle("filtered", isFiltered);
  for (const fold of all("main .fold")) {
    const shown = [...fold.children].find(matches); // the best width is the first
    for (const line of fold.children) line.hidden = line !== shown;
    fold.hidden = !shown;
  }
  for (const part of all("main :is(.skipped, .claim[data-claim], .group, .paper)")) {
    part.hidden = !part.querySelector(".fold:not([hidden])");
  }
  for (const group of all("details.group")) {
    if (isFiltered && !group.open) openedByFilter.add(group);
    if (openedByFilter.has(group)) group.open = isFiltered;
  }
  if (!isFiltered) openedByFilter.clear();
  for (const paper of all(".paper")) openWith(paper, wanted.model);
  document.getElementById("nothing").hidden = Boolean(document.querySelector(".paper:not([hidden])"));
}

// A paper opens with the chosen model, or else with its lead. That one's figure is not printed twice.
function openWith(paper, model) {
  const subject = model || paper.querySelector("[data-lead]").dataset.opening;
  for (const part of all("[data-opening]", paper)) part.hidden = part.dataset.opening !== subject;
  for (const plate of all(".figures > [data-model]", paper)) {
    const isAbove = plate.dataset.model === subject && "first" in plate.dataset;
    plate.hidden = isAbove || Boolean(model && plate.dataset.model !== model);
  }
}

// A threshold's value is written once, above the first of the lines that share its scale.
function labelScales() {
  for (const lines of all(".lines:not(.checks)")) {
    let previous = null;
    for (const strip of all(".line:not([hidden]) > .strip", lines)) {
      const scale = all("text", strip).map((label) => label.outerHTML).join();
      strip.parentElement.classList.toggle("new-scale", scale !== previous);
      previous = scale;
    }
  }
}
