// Getting the page ready for paper: every fold is opened, and every figure drawn at its printed width.

const PRINTED_WIDTH = 490; // of a column, before the style sheet's zoom
let openedForPrint = [];

addEventListener("beforeprint", () => {
  openedForPrint = all("details:not([open])");
  for (const details of openedForPrint) details.open = true;
  for (const element of all("figure", panel.open ? panel : document)) {
    if (!element.closest("[hidden]")) draw(element, { width: PRINTED_WIDTH, still: true });
  }
});

addEventListener("afterprint", () => {
  for (const details of openedForPrint) details.open = false;
  drawVisible();
});
