// A figure in three dimensions, as a flat drawing from its camera's point of view. Paper and SVG
// get sharp lines that way, and a finger can scroll past it.

const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];

const canFlatten = (figure) =>
  figure.data.every((trace) => trace.type === "scatter3d" && Array.isArray(trace.x));

function flatten(figure, eye = figure.layout.scene?.camera?.eye ?? { x: 1.25, y: 1.25, z: 1.25 }) {
  if (!figure.data.length || !canFlatten(figure)) return figure;
  const [turn, tilt] = [Math.atan2(eye.y, eye.x), Math.atan2(eye.z, Math.hypot(eye.x, eye.y))];
  const right = [-Math.sin(turn), Math.cos(turn), 0];
  const up = [-Math.sin(tilt) * Math.cos(turn), -Math.sin(tilt) * Math.sin(turn), Math.cos(tilt)];
  const data = figure.data.map(({ x, y, z, marker, ...rest }) => {
    const places = x.map((_, i) => [x[i], y[i], z[i]]);
    const along = (axis) => places.map((place) => (place.includes(null) ? null : dot(axis, place)));
    // Plotly draws a marker of one size about twice as large in a scene.
    const size = typeof marker?.size === "number" ? 1.7 * marker.size : marker?.size;
    const flat = { type: "scatter", x: along(right), y: along(up), marker: { ...marker, size } };
    return { textposition: "top center", ...rest, ...flat };
  });
  const { scene, ...layout } = figure.layout;
  const axes = { xaxis: { visible: false }, yaxis: { visible: false, scaleanchor: "x" } };
  return { ...figure, data, layout: { ...layout, ...axes } };
}
