// The plots of a simulation. Each value is for one step of time.

/** @param {number} seconds */
function duration(seconds) {
  /** @type {[number, number, string][]} */
  const units = [[86400, Infinity, "d"], [3600, 24, "h"], [60, 60, "m"], [1, 60, "s"]];
  const parts = units.map(([size, most, unit]) => `${Math.floor(seconds / size) % most}${unit}`);
  return parts.filter((part) => part[0] !== "0").join(" ") || "0";
}

/**
 * The colour that a class has in the present theme.
 * @param {string} name
 */
function colourOf(name) {
  const probe = document.body.appendChild(element(`span.${name}`));
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}

/**
 * Under the pointer it gives the highest values of the steps that are there, so that a thin spike can be read.
 * @param {Line[]} lines
 * @param {number} step In seconds.
 */
function drawPlot(lines, step) {
  const steps = lines[0].values.length;
  const caption = element("figcaption");
  /** @type {(first: number, last: number, when: string) => HTMLElement} */
  const tell = (first, last, when) => fill(caption, lines.map(({ name, tone, values }) =>
    element(`span.${tone}`, `${name} ${Number(Math.max(...values.slice(first, last + 1)).toPrecision(4))}`)), element("span.faint", when));
  const canvas = document.createElement("canvas");
  canvas.setAttribute("role", "img");
  canvas.ariaLabel = lines.map(({ name }) => name).join(" and ");
  canvas.onpointerleave = () => tell(0, steps, "at the peak");
  tell(0, steps, "at the peak");
  const tick = [60, 300, 900, 3600, 10800, 21600, 86400, 604800].find((size) => size * 8 >= steps * step) ?? 2592000;
  /** @type {(event: {x: number}, found: unknown, chart: {scales: {x: {getValueForPixel(x: number): number}}}) => void} */
  const onHover = ({ x }, _found, { scales }) => {
    const [first, last] = [x - 4, x + 4].map((pixel) =>
      Math.max(0, Math.min(steps - 1, Math.floor(scales.x.getValueForPixel(pixel) / step))));
    tell(first, last, `around ${duration(Math.floor((first + last) / 2) * step)}`);
  };
  const datasets = lines.map(({ name, tone, values }) =>
    ({ label: name, data: values.map((y, at) => ({ x: at * step, y })), borderColor: colourOf(tone), borderWidth: 1.5, stepped: true }));
  const options = {
    animation: false,
    maintainAspectRatio: false,
    elements: { point: { radius: 0, hoverRadius: 0 } },
    plugins: { legend: { display: false }, tooltip: { enabled: false } },
    scales: {
      x: { type: "linear", min: 0, max: steps * step, ticks: { stepSize: tick, callback: duration } },
      y: { beginAtZero: true, ticks: { maxTicksLimit: 5 } },
    },
    onHover,
  };
  const figure = element("figure", caption, element("div.plot", canvas));
  return { figure, start: () => new Chart(canvas, { type: "line", data: { datasets }, options }) };
}

/** @param {Charts | null} charts */
function drawCharts(charts) {
  if (!charts) return;
  Object.assign(Chart.defaults, { color: colourOf("faint"), borderColor: "#8883" });
  const groups = charts.groups.map(({ title, plots }) => ({ title, plots: plots.map((lines) => drawPlot(lines, charts.stepSeconds)) }));
  fill(byId("charts"), groups.map(({ title, plots }) =>
    element("div.card", element("h2", title), element("div.plots", plots.map(({ figure }) => figure)))));
  groups.forEach(({ plots }) => plots.forEach(({ start }) => start()));
}
