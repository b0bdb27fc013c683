// Drawing a <figure data-figure="N"> from the stored Plotly figure of that number.

const FIGURES = JSON.parse(document.getElementById("figures").textContent);
const FONT = getComputedStyle(document.body).getPropertyValue("--sans");
const PALETTE = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"];
const TALLEST_OPENING = 320;
const FOUND = "found"; // the name of a trace that rings a point

// Plotly reads markup in any string, and names come from users.
function inert(value) {
  if (typeof value === "string") return value.replace(/&/g, "&amp;").replace(/</g, "&lt;");
  if (Array.isArray(value)) return value.map(inert);
  if (value === null || typeof value !== "object") return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, inert(item)]));
}

// A stored figure in the page's style, at a width in pixels.
function styled({ data, layout: own = {} }, width) {
  const dotsOnly = data.every((trace) => trace.mode === "markers" || trace.showlegend === false);
  const layout = {
    margin: { l: 55, r: 15, t: 10, b: 45 },
    font: { family: FONT, size: 12, color: "#30343a" },
    colorway: PALETTE,
    legend: { orientation: "h", y: 1.02, yanchor: "bottom", tracegroupgap: 0, itemsizing: dotsOnly ? "constant" : "trace" },
    paper_bgcolor: "#0000",
    plot_bgcolor: "#0000",
    ...own,
    xaxis: styledAxis(own.xaxis),
    yaxis: styledAxis(own.yaxis),
    width,
    height: Math.min(own.height ?? 320, heightInProportion(own, width)),
  };
  return inert({ data, layout });
}

function styledAxis(own = {}) {
  const ruled = { showgrid: false, zeroline: false, showline: true, ticks: "outside", automargin: true };
  return { ...ruled, ...own, title: { font: { size: 12 }, standoff: 8, ...own.title } };
}

// A map keeps its shape, so on a narrow page it needs less height.
function heightInProportion({ xaxis, yaxis, showlegend }, width) {
  if (!yaxis?.scaleanchor || !yaxis.range || !xaxis?.range) return Infinity;
  const length = ({ range }) => Math.abs(range[1] - range[0]);
  return Math.round((width * length(yaxis)) / length(xaxis)) + (showlegend === false ? 10 : 60);
}

// With a ring and a name on each point that the search names.
function withFound(figure, terms) {
  const rings = pointsNamed(figure, terms).map(({ trace, index, name }) => ({
    type: trace.type,
    ...Object.fromEntries([..."xyz"].filter((c) => trace[c]).map((c) => [c, [trace[c][index]]])),
    name: FOUND,
    text: [name],
    mode: trace.mode?.includes("text") ? "markers" : "markers+text",
    marker: { symbol: "circle-open", size: 16, color: "#c2185b", line: { width: 2.5 } },
    textposition: "middle right",
    textfont: { size: 15, weight: "bold", color: "#c2185b", shadow: "auto" },
    showlegend: false,
  }));
  return { ...figure, data: [...figure.data, ...rings] };
}

const storedFigure = (element) => withFound(FIGURES[element.dataset.figure], searchTerms());

// `still` is for paper, whose `width` is not the screen's.
function draw(element, { width = element.clientWidth, still = false } = {}) {
  const plot = element.querySelector(".plot");
  const passive = still || matchMedia("(pointer: coarse)").matches;
  const figure = storedFigure(element);
  const asked = JSON.stringify([width, passive, figure.data.filter((trace) => trace.name === FOUND)]);
  if (plot.dataset.drawn === asked) return;
  plot.dataset.drawn = asked;
  const isOpening = element.closest(".opening"); // which should not wait for WebGL
  const { data, layout } = styled(passive || isOpening ? flatten(figure) : figure, width);
  if (isOpening) layout.height = Math.min(layout.height, TALLEST_OPENING);
  if (passive) layout.dragmode = false; // a swipe then scrolls the page
  return Plotly.newPlot(plot, data, layout, { displayModeBar: false, scrollZoom: false });
}

function drawVisible() {
  const visible = [...document.querySelectorAll("figure")].filter((element) => element.clientWidth);
  return Promise.all(visible.map((element) => draw(element)));
}
