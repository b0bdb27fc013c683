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
  for (const link of all("[data-jump]")) link.hidden = document.getElementById(link.dataset.jump).hidden;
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

// A quantity's name and a threshold's value are written once, on the first of a run of lines.
function markRepeats() {
  const markup = (selector, line) => all(selector, line).map((part) => part.outerHTML).join();
  for (const lines of all(".lines")) {
    let above = []; // the line above on the screen, and those after it that only paper shows
    for (const line of all(".line:not([hidden], .headings > *)", lines)) {
      const repeats = (part) => above.length > 0 && above.every((other) => markup(part, other) === markup(part, line));
      line.classList.toggle("ditto", repeats(".quantity"));
      line.classList.toggle("new-scale", markup("text", line) !== "" && !repeats("text"));
      above = line.closest(".minor") ? [...above, line] : [line];
    }
  }
}
