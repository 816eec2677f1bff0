"use strict";
const WIDTH = 280, HEIGHT = 178, LEFT = 46, RIGHT = 268, TOP = 22, BOTTOM = 142;
const STEPS = 254, LABEL_LENGTH = 34;
const SYMBOLS = { dots: "h0", outside: "m-4 -4l8 8m0 -8l-8 8" };
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);

function add(parent, tag, attributes, text = "") {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return parent.appendChild(node);
}

/** Bytes to values between `low` and `high`. A byte above STEPS is a missing value. */
function unpack(text, low, high) {
  const levels = Array.from(atob(text), (byte) => byte.charCodeAt(0));
  return levels.map((level) => (level > STEPS ? NaN : low + (level / STEPS) * (high - low)));
}

/** Values as [x, y], with x evenly spaced from `first` to `last`. */
function along([first, last], values) {
  const step = (last - first) / Math.max(values.length - 1, 1);
  return values.map((y, i) => [first + i * step, y]).filter(([, y]) => !Number.isNaN(y));
}

/** Round values in a range, with labels: fewer of them where the labels are long. */
function ticks([low, high], count, leastStep = 0) {
  const rough = (high - low) / count, power = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(leastStep, [1, 2, 5, 10].find((m) => m * power >= rough * 0.8) * power);
  const first = Math.ceil(low / step), length = Math.floor(high / step) - first + 1;
  const largest = Math.max(-low, high), scientific = largest < 1e-3 || (largest >= 1e5 && step >= largest / 100);
  const found = Array.from({ length: Math.min(length, 2 * count) }, (_, i) => {
    const value = Number(((first + i) * step).toPrecision(15));
    const label = scientific && value ? value.toExponential() : String(value);
    return [value, label.replace("+", "").replace(/^-/, "−")];
  });
  const crowded = found.reduce((sum, [, label]) => sum + label.length + 2, 0) > 36;
  return crowded && count > 1 ? ticks([low, high], count - 1, leastStep) : found;
}

/** Adds a chart with axes, and returns a function that draws points on it. */
function axes(figure, title, xLabel, xRange, yRange, leastStep) {
  const svg = add(figure, "svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `${xLabel}: ${title}` });
  const scale = ([low, high], from, to) => (v) => (from + ((v - low) / (high - low || 1)) * (to - from)).toFixed(1);
  const x = scale(xRange, LEFT, RIGHT), y = scale(yRange, BOTTOM, TOP);
  const marks = add(svg, "g", {});
  let rules = `M${LEFT} ${TOP}V${BOTTOM}H${RIGHT}`;
  for (const [value, label] of ticks(xRange, 5, leastStep)) {
    rules += `M${x(value)} ${BOTTOM}v4`;
    add(svg, "text", { x: x(value), y: BOTTOM + 15, "text-anchor": "middle" }, label);
  }
  for (const [value, label] of ticks(yRange, 4)) {
    rules += `M${LEFT} ${y(value)}h-4`;
    add(svg, "text", { x: LEFT - 6, y: y(value), dy: 4, "text-anchor": "end" }, label);
  }
  add(svg, "path", { class: "axis", d: rules });
  add(svg, "text", { x: RIGHT, y: 11, "text-anchor": "end" }, title);
  const label = add(svg, "text", { class: "title", x: (LEFT + RIGHT) / 2, y: HEIGHT - 6, "text-anchor": "middle" }, xLabel);
  if (xLabel.length > LABEL_LENGTH) label.setAttribute("font-size", `${LABEL_LENGTH / xLabel.length}em`);
  return (kind, points) => {
    const pixels = points.map(([a, b]) => `${x(a)} ${y(b)}`);
    const d = kind in SYMBOLS ? pixels.map((pixel) => `M${pixel}${SYMBOLS[kind]}`).join("") : `M${pixels.join("L")}`;
    if (points.length) add(marks, "path", { class: kind, d });
  };
}

function drawPanel(figure) {
  const [name, discrete, edges, grid, probabilities, top, reach, heights, exact, difference, band, outside] =
    JSON.parse(figure.dataset.chart);
  const claimed = "claimed" in figure.parentNode.dataset;
  const [law, source] = claimed ? ["claimed", "model"] : ["exact", "draws"];
  const title = `${law} ${discrete ? "probability (dots)" : "density (line)"}, ${source} (bars)`;
  const density = axes(figure, title, name, edges, [0, 1.04 * top], discrete ? 1 : 0);
  const bars = unpack(heights, 0, top), width = (edges[1] - edges[0]) / bars.length;
  const steps = bars.flatMap((height, i) => [i, i + 1].map((j) => [edges[0] + j * width, height || 0]));
  density("draws", [[edges[0], 0], ...steps, [edges[1], 0]]);
  density(discrete ? "dots" : "exact", along(grid, unpack(exact, 0, top)));
  density("outside", outside.map((value) => [Math.min(Math.max(value, edges[0]), edges[1]), 0]));
  if (outside.length) figure.append(Object.assign(document.createElement("figcaption"), { textContent: "Crosses mark draws outside the support, at the edge if they lie beyond it." }));

  const ecdf = axes(figure, `ECDF − ${law} CDF, in a 95% band`, `${law} CDF of ${name}`, [0, 1], [-1.08 * reach, 1.08 * reach]);
  const pinned = (values) => [[0, 0], ...along(probabilities, values), [1, 0]];
  const upper = pinned(unpack(band, 0, reach));
  ecdf("band", [...upper, ...upper.map(([p, half]) => [p, -half]).reverse()]);
  ecdf("axis", pinned([]));
  ecdf("line", pinned(unpack(difference, -reach, reach)));
}

/** Draws the charts of every open result, and puts the key to them beside them. */
function fillOpenResults() {
  all(".case[open] .result[open] figure:empty").forEach(drawPanel);
  for (const place of all(".case[open] .result[open] .key:empty")) {
    const terms = place.dataset.terms.split(" ");
    place.append(...terms.map((term) => byId("key").querySelector(`[data-term=${term}]`).cloneNode(true)));
  }
}

const form = byId("filters"), controls = all("input, select", form);
/** Every result of the matrix: its case's row, its cell, its details, and the text that a search looks in. */
const results = all(".case").flatMap((row) => {
  const own = (selector, sampler) => all(selector, row).filter(({ dataset }) => [sampler, ""].includes(dataset.sampler));
  return all(".cell", row).map((cell) => {
    const { sampler, verdict, codes } = cell.dataset, reasons = own(".why", sampler);
    const text = [row.id, sampler, codes, ...reasons.map((node) => node.textContent)].join(" ").toLowerCase();
    return { row, cell, sampler, verdict, reasons, text, details: own(".result", sampler)[0], fits: true };
  });
});
const rows = Map.groupBy(results, ({ row }) => row);

/** A case's address is its id. Where it has several results, a space and the sampler's name follow. */
const nameOf = ({ row, sampler }) => (rows.get(row).length > 1 ? `${row.id} ${sampler}` : row.id);
const addressOf = (name) => `#${encodeURI(name)}`;

/** Returns the row that the address names, and the one result of it, if it names that too. */
function linked() {
  let name = location.hash.slice(1);
  try {
    name = decodeURIComponent(name);
  } catch {
    // A bare % stands for itself.
  }
  const row = rows.keys().find(({ id }) => id === name);
  const result = row ? undefined : results.find(({ row, sampler }) => `${row.id} ${sampler}` === name);
  return { row: row ?? result?.row, result };
}

/** Opens one result of a case, and closes its others. */
function choose(result) {
  for (const { details } of rows.get(result.row)) details.open = details === result.details;
}

/** Keeps the filter with this entry of the history, so that Back and Reload restore it. */
function remember(hash = location.hash) {
  history.replaceState(controls.map((control) => control.value), "", hash || location.href.split("#")[0]);
}

/** Hides every result that the filter leaves out, and every case that has none left. */
function filter() {
  const [search, verdict, sampler] = controls.map((control) => control.value);
  const words = search.toLowerCase().split(/\s+/);
  for (const [row, own] of rows) {
    for (const result of own) {
      const chosen = (!verdict || result.verdict === verdict) && (!sampler || result.sampler === sampler);
      result.fits = chosen && words.every((word) => result.text.includes(word));
      result.cell.classList.toggle("dim", !result.fits);
      for (const node of [result.details, ...result.reasons]) node.hidden = !result.fits && node.dataset.sampler !== "";
    }
    const left = own.filter(({ fits }) => fits);
    row.hidden = !left.length;
    if (left.length && left.length < own.length && !left.some(({ details }) => details.open)) choose(left[0]);
  }
  const count = `${[...rows.keys()].filter((row) => !row.hidden).length} of ${rows.size} ${rows.size === 1 ? "case" : "cases"}`;
  const terms = [search.trim() && `“${search.trim()}”`, verdict, sampler].filter(Boolean);
  byId("shown").textContent = count;
  byId("filtered").textContent = terms.length ? `Filtered by ${terms.join(", ")}: this shows ${count}.` : "";
}

/** Makes the page show what the address and the history say. A link overrides the filter. */
function arrive() {
  if (history.state) controls.forEach((control, i) => (control.value = history.state[i]));
  filter();
  const { row, result } = linked();
  if (row?.hidden || result?.fits === false) {
    form.reset();
    filter();
  }
  remember();
  if (result) choose(result);
  if (row) {
    row.open = true;
    row.scrollIntoView();
  }
  fillOpenResults();
}

/** A click on a cell opens that sampler's result, and a second closes the case. The address follows. */
function openCase(event) {
  const heading = event.target.closest(".result > summary");
  const opened = heading && results.find(({ details }) => details === heading.parentNode && !details.open);
  if (opened) remember(addressOf(nameOf(opened)));
  const summary = event.target.closest(".case > summary");
  if (!summary) return;
  event.preventDefault();
  const row = summary.parentNode, chosen = rows.get(row).find(({ cell, fits }) => fits && cell.contains(event.target));
  row.open = !row.open || Boolean(chosen && !chosen.details.open);
  if (chosen && row.open) choose(chosen);
  if (row.open || row === linked().row) remember(row.open ? addressOf(chosen ? nameOf(chosen) : row.id) : "");
}

/** Paper cannot be clicked, so failures are opened for it. */
function openForPrint() {
  const closed = all(".case.failed:not([open]), .result.failed:not([open])");
  for (const details of closed) details.open = true;
  fillOpenResults();
  window.addEventListener("afterprint", () => closed.forEach((details) => (details.open = false)), { once: true });
}

form.hidden = false;
form.addEventListener("input", () => {
  filter();
  const { row, result } = linked();
  remember(row?.hidden || result?.fits === false ? "" : location.hash);
  fillOpenResults();
});
form.addEventListener("submit", (event) => event.preventDefault());
document.addEventListener("click", openCase);
document.addEventListener("toggle", fillOpenResults, true);
window.addEventListener("beforeprint", openForPrint);
for (const event of ["popstate", "hashchange", "pageshow"]) window.addEventListener(event, arrive);
arrive();
