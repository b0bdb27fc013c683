// The drill-down for one cell, or for one claim across models. All text goes in as text nodes.
const panel = document.getElementById("panel");
const panelBody = document.getElementById("panel-body");

function node(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.filter(Boolean));
  return element;
}

function factTable(rows, headed) {
  const lines = rows.map((row, r) =>
    node("tr", "", ...row.map((item, c) => node((headed ? r : c) ? "td" : "th", "", item))));
  return node("table", "facts", ...lines);
}

const badge = (verdict, words) =>
  node("span", `verdict ${verdict}`, `${DATA.symbols[verdict]} ${words ?? verdict.replace("_", " ")}`);
const sameClaim = (title) => Object.values(DATA.cells).filter((cell) => cell.title === title);
const evidence = (cell) => cell.evidence;

function claimFacts(cell) {
  const claim = DATA.claims[cell.claim];
  if (!claim) return [];
  const whose = claim.threshold === "paper" ? "The threshold is the paper's; the interval is ours." : "The thresholds are ours.";
  return [
    ["Claim", claim.statement],
    ["Source", claim.source],
    ["Rule", `${claim.rule} Judged ${claim.where.startsWith("across") ? "" : "at "}${claim.where}. ${whose}`],
    ["Published", (cell.published ?? claim.published) || "Nothing: this test is our addition."],
  ];
}

function cellView(cell) {
  const facts = [...claimFacts(cell), ["Ours", evidence(cell)]];
  if (cell.as_published !== null) facts.push(["The paper's literal test", cell.as_published ? "met" : "not met"]);
  const offset = DATA.packs[cell.claim.split(".")[0]]?.block_offset;
  if (offset != null && cell.at_layer) {
    facts.push(["Layer", `${cell.at_layer}, which the paper would call ${cell.at_layer + offset}`]);
  }
  if (cell.note || cell.remark) facts.push(["Note", `${cell.note} ${cell.remark}`]);
  const role = cell.control
    ? "A control: structure found here does not come from training."
    : cell.role === "reproduction"
      ? "A reproduction: the claim was published on this model."
      : "A generalisation: the claim was not published on this model and these inputs, so this cannot disprove the paper.";
  const parts = [node("p", "", badge(cell.verdict, cell.words), ` ${role}`), factTable(facts)];
  if (cell.checks.length) {
    const rows = cell.checks.map((check, i) => [check.name, cell.readings[i], check.rule, badge(check.verdict)]);
    parts.push(factTable([["check", "estimate [95% interval]", "needs to be", "verdict"], ...rows], true));
  }
  const after = [];
  const controls = sameClaim(cell.title).filter(
    (other) => other.control && other !== cell && (other.model === cell.model || other.source === "spelling"));
  if (controls.length && !cell.control) after.push(node("h3", "", "Controls"), comparison(controls));
  if (cell.fragility_words) {
    const rows = Object.values(cell.fragility).map((rerun) => [rerun.change, badge(rerun.verdict), rerun.estimate?.toPrecision(3)]);
    after.push(node("h3", "", "Fragility"), node("p", "", cell.fragility_words), factTable([["with", "verdict", "estimate"], ...rows], true));
  }
  if (cell.rerun) {
    const took = `Profile ${cell.profile}. This claim took ${cell.seconds} s, with any capture that it was first to need.`;
    after.push(node("h3", "", "Run it again"), node("pre", "", cell.rerun), node("p", "quiet", took));
  }
  return { parts, figures: [...(cell.curve.length > 1 ? [layerCurve(cell)] : []), ...cell.figures], after };
}

function comparison(cells) {
  const rows = cells.map((cell) => [cell.subject, badge(cell.verdict, cell.words), evidence(cell)]);
  return factTable([["model", "verdict", "evidence"], ...rows], true);
}

function claimView(cells) {
  const facts = claimFacts({ claim: cells[0].claim });
  return { parts: [factTable(facts), comparison(cells)], figures: acrossModels(cells), after: [] };
}

async function show(id) {
  panelBody.querySelectorAll(".js-plotly-plot").forEach((plot) => Plotly.purge(plot));
  const cell = Object.hasOwn(DATA.cells, id) ? DATA.cells[id] : null;
  const cells = cell ? [cell] : sameClaim(id);
  if (!cells.length) return panel.close();
  const view = cell ? cellView(cell) : claimView(cells);
  const heading = node("h2", "", id);
  heading.id = "panel-title";
  const targets = view.figures.map(() => node("div"));
  const figures = view.figures.map((figure, i) =>
    node("figure", "", node("h3", "", figure.title), targets[i], node("figcaption", "", figure.caption)));
  panelBody.replaceChildren(heading, ...view.parts, node("div", "figures", ...figures), ...view.after);
  if (!panel.open) panel.showModal();
  panel.scrollTop = 0;
  await Promise.all(view.figures.map((figure, i) => draw(targets[i], figure)));
  panel.dataset.drawn = id;
}
