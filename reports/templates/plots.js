// Figures that any claim gets from its numbers alone, and how all figures are drawn.
const DATA = JSON.parse(document.getElementById("data").textContent);
const PALETTE = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"];

// Plotly reads markup in any string, and names come from users.
function inert(value) {
  if (typeof value === "string") return value.replace(/&/g, "&amp;").replace(/</g, "&lt;");
  if (Array.isArray(value)) return value.map(inert);
  if (value === null || typeof value !== "object") return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, inert(item)]));
}

function draw(target, figure) {
  const layout = {
    height: 340,
    margin: { l: 60, r: 35, t: 10, b: 45 },
    modebar: { orientation: "v" },
    font: { family: "system-ui, sans-serif", size: 12 },
    colorway: PALETTE,
    legend: { orientation: "h", y: 1.02, yanchor: "bottom", itemsizing: "constant" },
    ...figure.layout,
  };
  const buttons = ["toImage", layout.scene ? "resetCameraLastSave3d" : "resetScale2d"];
  const config = { responsive: true, displaylogo: false, modeBarButtons: [buttons] };
  target.style.height = `${layout.height}px`;
  return Plotly.newPlot(target, inert(figure.data), inert(layout), config);
}

const axis = (text, more) => ({ title: { text }, automargin: true, ...more });
const column = (rows, index) => rows.map((row) => row[index]);
const rounded = (value) => Number(value.toFixed(4)); // or an axis zooms in on rounding error
const shortName = (subject) => subject.split("/").pop();
const dashed = (name, x, y, dash) => ({ name, x, y, mode: "lines", line: { color: "#57606a", dash, width: 1.5 } });

function layerCurve(cell) {
  const x = column(cell.curve, 0);
  const bars = {
    array: cell.curve.map((row) => row[3] - row[1]),
    arrayminus: cell.curve.map((row) => row[1] - row[2]),
    thickness: 1,
    width: 0,
  };
  const data = [{ name: "estimate, 95% interval", x, y: column(cell.curve, 1), error_y: bars, mode: "lines+markers" }];
  if (cell.curve.some((row) => row[4] !== null)) {
    data.push(dashed("95% of permutations lie below", x, column(cell.curve, 4), "dot"));
  }
  const ends = [x[0] - 0.5, x.at(-1) + 0.5];
  for (const [name, level] of Object.entries(cell.curve_of?.marks ?? {})) {
    data.push(dashed(name, ends, [level, level], name === "no effect" ? "dot" : "dash"));
  }
  return {
    title: "By layer",
    caption: "Single layers are not corrected for being picked.",
    data,
    layout: { showlegend: true, xaxis: axis("layer"), yaxis: axis(cell.curve_of?.name ?? "estimate") },
  };
}

function acrossModels(cells) {
  const figures = [];
  const facts = (cell) => DATA.subjects[cell.subject] ?? {};
  const curved = cells.filter((cell) => cell.curve.length > 1);
  const name = cells.find((cell) => cell.checks.length)?.checks[0].name ?? "estimate";
  // One check for every model, whichever check decided each verdict.
  const measured = (cell) => (cell.checks.length ? cell.checks.find((check) => check.name === name) : cell.interval && cell);
  const curveName = curved[0]?.curve_of?.name ?? name;
  if (curved.length) {
    const data = curved.map((cell) => ({
      name: shortName(cell.subject),
      x: cell.curve.map((row) => row[0] / (facts(cell).depth || cell.curve.at(-1)[0])),
      y: column(cell.curve, 1),
      mode: "lines",
      line: { dash: cell.control ? "dot" : "solid" },
    }));
    const layout = { showlegend: curved.length <= 12, xaxis: axis("depth, as a share of the blocks"), yaxis: axis(curveName) };
    figures.push({ title: "By depth", data, layout });
  }
  for (const [key, label, type] of [["step", "training step", "linear"], ["parameters", "parameters", "log"]]) {
    const series = cells
      .filter((cell) => !cell.control && measured(cell) && facts(cell)[key] != null)
      .sort((a, b) => facts(a)[key] - facts(b)[key]);
    const x = series.map((cell) => facts(cell)[key]);
    if (new Set(x).size < 2) continue;
    const checks = series.map(measured);
    const trace = {
      x,
      y: checks.map((check) => rounded(check.estimate)),
      text: series.map((cell) => shortName(cell.subject)),
      mode: "lines+markers",
      error_y: {
        array: checks.map((check) => rounded(check.interval[1] - check.estimate)),
        arrayminus: checks.map((check) => rounded(check.estimate - check.interval[0])),
      },
    };
    const ticks = { type, tickformat: ".3~s", ...(type === "log" && { dtick: "D2" }) };
    figures.push({ title: `Headline by ${label}`, data: [trace], layout: { xaxis: axis(label, ticks), yaxis: axis(name) } });
    const points = series.flatMap((cell) => cell.curve.map((row) => [String(facts(cell)[key]), row[0], row[1]]));
    if (key === "step" && points.length) {
      const map = { type: "heatmap", x: column(points, 0), y: column(points, 1), z: column(points, 2), colorscale: "Viridis" };
      const layout = { xaxis: axis(label, { type: "category" }), yaxis: axis("layer") };
      figures.push({ title: "Step by layer", caption: `Colour is ${curveName}.`, data: [map], layout });
    }
  }
  return figures;
}
