// The page's state, its data, and the parts that views are made of.
// Users' text enters the page through `element` alone, as text nodes and attributes.
"use strict";

const state = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** The address of the present view with some changes. An empty value drops its key. */
function address(changes) {
  const entries = Object.entries({ ...state(), ...changes }).filter(([, value]) => value);
  return "#" + new URLSearchParams(entries);
}

const received = new Map();
const scripts = new Map();

/** What each data script calls. */
function receive(key, value) {
  received.set(key, value);
}

function script(src) {
  if (!scripts.has(src)) {
    scripts.set(src, new Promise((onload, fail) => {
      const onerror = () => fail(new Error(`${src} could not be loaded.`));
      document.head.append(Object.assign(element("script", { src }), { onload, onerror }));
    }));
  }
  return scripts.get(src);
}

async function data(key) {
  await script(`data/${key}.js`);
  return received.get(key);
}

function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value) made.setAttribute(name, value);
  }
  made.append(...children.flat().filter((child) => child || child === 0));
  return made;
}

const note = (...text) => element("p", { class: "note" }, ...text);
const warning = (...text) => element("p", { class: "warning" }, ...text);
const mark = (text, title, plain) => element("span", { class: plain ? "mark plain" : "mark", title }, text);
const percent = (value, digits = 1) => (value === null ? "–" : (100 * value).toFixed(digits));
const figure = (value, digits) => (value === null ? "–" : value.toFixed(digits));
const seconds = (value) => (!value ? "–" : value < 0.001 ? "<0.001" : value.toPrecision(value < 100 ? 2 : 4));

function choice(name, title, options, value) {
  const items = options.map(([key, text]) => Object.assign(element("option", {}, text), { value: key }));
  const select = Object.assign(element("select", { id: name }, items), { value });
  select.onchange = () => (location.hash = address({ [name]: select.value }));
  return element("label", {}, title, select);
}

/** A table that sorts by any column with a `value`. Missing values go last either way. */
function table(label, columns, rows, kind) {
  const { sort, order } = state();
  const sorter = columns.find((column) => column.value && column.title === sort);
  if (sorter) {
    const sign = order === "down" ? -1 : 1;
    rows = [...rows].sort((first, second) => {
      const [a, b] = [sorter.value(first), sorter.value(second)];
      if (a === null || b === null) return (a === null) - (b === null);
      return sign * (typeof a === "string" ? a.localeCompare(b) : a - b);
    });
  }
  const heads = columns.map((column, i) => {
    const active = column === sorter;
    const next = active ? (order === "down" ? "up" : "down") : column.first || "up";
    const href = address({ sort: column.title, order: next });
    const sorted = active && (order === "down" ? "descending" : "ascending");
    const title = column.value ? element("a", { href, id: `sort-${i}` }, column.title) : column.title;
    return element("th", { scope: "col", class: column.class, "aria-sort": sorted }, title);
  });
  const cell = (column, row) => element(
    column.heading ? "th" : "td",
    { class: column.class, scope: column.heading && "row", style: column.style?.(row) },
    (column.show || column.value)(row),
  );
  const body = rows.map((row) => element("tr", {}, columns.map((column) => cell(column, row))));
  return element(
    "div",
    { class: "scroll", role: "region", tabindex: "0", "aria-label": label },
    element("table", { class: kind }, element("thead", {}, element("tr", {}, heads)), element("tbody", {}, body)),
  );
}

const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7f3c8d", "#222222"];
const DASHES = ["solid", "dash", "dot", "dashdot"];

/** ROC curves on a logarithmic axis. They are drawn once the returned element is in the page. */
async function curves(named, fprs, target) {
  await script("plotly.min.js");
  // Plotly reads a few HTML tags in names.
  const text = (name) => name.replace(/[&<>]/g, (c) => `&#${c.charCodeAt(0)};`);
  const traces = named.map(([name, y], i) => ({
    name: text(name), x: fprs, y, mode: "lines",
    line: { shape: "hv", color: COLOURS[i % 8], dash: DASHES[Math.floor(i / 8) % 4] },
  }));
  const ticks = [0.0001, 0.001, 0.01, 0.05, 0.1, 0.5, 1];
  const least = fprs.find((_, i) => named.some(([, y]) => y[i] !== null)) || 0.01;
  const layout = {
    margin: { t: 10, r: 20, l: 60, b: 50 }, font: { family: "system-ui, sans-serif" },
    legend: { orientation: "h", y: 1.02, yanchor: "bottom" }, showlegend: true, hovermode: "x unified",
    xaxis: {
      title: { text: "False-positive rate" }, type: "log", range: [Math.log10(least), 0], fixedrange: true,
      tickvals: ticks, ticktext: ticks.map((x) => `${100 * x}%`), hoverformat: ".2%",
    },
    yaxis: { title: { text: "True-positive rate" }, range: [0, 1.02], tickformat: ".0%", fixedrange: true },
    shapes: [{ type: "line", x0: target, x1: target, y0: 0, y1: 1, line: { color: "#aab3c2", dash: "dot", width: 1 } }],
  };
  const plot = element("div", { class: "plot", role: "img", "aria-label": "ROC curves" });
  plot.draw = () => Plotly.newPlot(plot, traces, layout, { responsive: true, displayModeBar: false });
  return plot;
}
