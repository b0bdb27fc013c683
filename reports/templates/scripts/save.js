// Saving a figure as an SVG that stands alone: its title above it, and its caption below.

const SAVED = { width: 720, margin: 16, letters: 112, lineHeight: 17 };

function svgNode(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const wrapped = (text, letters) => text.match(new RegExp(`\\S.{0,${letters - 1}}(?=\\s|$)|\\S+`, "g")) ?? [];

async function plotAsSvg(element) {
  const eye = element.querySelector(".plot").layout?.scene?.camera?.eye; // as the reader turned it
  const figure = styled(flatten(storedFigure(element), eye), SAVED.width);
  const { width, height } = figure.layout;
  const markup = await Plotly.toImage(figure, { format: "svg", width, height, imageDataOnly: true });
  return new DOMParser().parseFromString(markup, "image/svg+xml").documentElement;
}

function captioned(plot, title, caption) {
  const { width, margin, letters, lineHeight } = SAVED;
  let y = margin;
  const text = (words, style) => svgNode("text", { x: margin, y: (y += lineHeight), ...style }, words);
  const above = wrapped(title, 0.75 * letters).map((words) => text(words, { "font-size": 15, "font-weight": "bold" }));
  const placed = svgNode("g", { transform: `translate(${margin} ${y + margin})` }, plot);
  y += margin + Number(plot.getAttribute("height"));
  const below = wrapped(caption, letters).map((words) => text(words, { "font-size": 13 }));
  const size = { width: width + 2 * margin, height: y + margin };
  const frame = { ...size, viewBox: `0 0 ${size.width} ${size.height}`, "font-family": FONT };
  const background = svgNode("rect", { ...size, fill: "#fff" });
  return svgNode("svg", frame, svgNode("title", {}, title), background, ...above, placed, ...below);
}

async function save(element) {
  const [title, caption] = ["b", "span"].map((tag) => element.querySelector(`figcaption ${tag}`).textContent);
  const svg = captioned(await plotAsSvg(element), title, caption);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([new XMLSerializer().serializeToString(svg)], { type: "image/svg+xml" }));
  link.download = `${title.match(/[\p{L}\p{N}]+/gu)?.join("-") ?? "figure"}.svg`;
  link.click();
}

document.addEventListener("click", ({ target }) => {
  if (target.matches(".save")) save(target.closest("figure"));
});
