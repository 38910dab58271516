// Each view takes what the switches chose, and gives its elements.
"use strict";

const MOST_CURVES = 8;
const fresh = { sort: "", order: "" };
const detectorLink = (name) => element("a", { href: address({ ...fresh, view: "detector", detector: name }) }, name);
const measure = ({ kind, fpr }) => `${kind === "gated" ? "Gated" : "Raw"} TPR at ${fpr}% FPR`;

/** The standings that match the search, each with its detector's marks and its row of the heat map. */
function entries({ board, view }) {
  const wanted = (state().q || "").toLowerCase();
  const numbers = new Map(board.detectors.map((detector, i) => [detector.name, i]));
  return view.standings
    .filter((standing) => standing.detector.toLowerCase().includes(wanted))
    .map((standing) => {
      const number = numbers.get(standing.detector);
      return { ...standing, ...board.detectors[number], number, heat: view.heat[number] };
    });
}

const marks = (entry) => [
  entry.control && mark("control", "It reads only surface features, and is the floor for the others", true),
  !entry.complete && mark("incomplete", "It did not meet every attack, so it has no rank", true),
  entry.selfReported && mark("self-reported", "Its authors computed the scores"),
  entry.overlap && mark("trained on this data", "Its training data overlaps these datasets"),
];

function cautions({ board, view, fpr }) {
  const shortcuts = board.datasets.flatMap(({ name, shortcuts }) =>
    shortcuts.map((s) => `${s.feature} in ${name} (AUROC ${s.auroc.toFixed(2)})`));
  return [
    !view.resolved && warning(`There are too few human texts to resolve ${fpr}% FPR, so no figure is shown.`),
    shortcuts.length > 0 && warning(`One surface feature separates the classes: ${shortcuts.join("; ")}.`),
  ];
}

function bar(entry) {
  const span = (kind, from, to) =>
    element("span", { class: kind, style: `left:${100 * from}%;width:${100 * (to - from)}%` });
  const spans = [span("clean", 0, entry.tpr_clean), span("worst", 0, entry.tpr), span("range", entry.low, entry.high)];
  return element("div", { class: "bar", "aria-hidden": "true" }, spans);
}

function ranking(chosen) {
  const { board, view, key, fpr, kind } = chosen;
  const shared = (rank) => view.standings.filter((standing) => standing.rank === rank).length > 1;
  const resolved = (show) => (entry) => (view.resolved ? show(entry) : "–");
  const rate = (e) => [element("b", {}, percent(e.tpr)), " ", element("small", {}, `${percent(e.low, 0)}–${percent(e.high, 0)}`)];
  const columns = [
    { title: "Rank", value: (e) => e.rank, show: (e) => (e.rank ? e.rank + (shared(e.rank) ? "=" : "") : "–") },
    { title: "Detector", heading: true, value: (e) => e.name, show: (e) => [detectorLink(e.name), ...marks(e)] },
    { title: "Worst case, %", class: "number", first: "down", value: (e) => e.tpr, show: resolved(rate) },
    { title: "0 to 100%", class: "wide", show: resolved(bar) },
    { title: "No attack, %", class: "number", first: "down", value: (e) => e.tpr_clean, show: resolved((e) => percent(e.tpr_clean)) },
    { title: "Worst attack", value: (e) => e.worst_attack, show: resolved((e) => e.worst_attack + (e.queried.includes(e.worst_attack) ? " †" : "")) },
    { title: "Seconds a text", class: "number", value: (e) => e.seconds_per_text || null, show: (e) => seconds(e.seconds_per_text) },
  ];
  const download = (suffix, text) => element("a", { href: `downloads/${key}-${fpr}-${kind}.${suffix}`, download: `ranking.${suffix}` }, text);
  return [
    element("h2", {}, `${measure(chosen)}, under each detector's worst attack`),
    table("Ranking", columns, entries(chosen)),
    cautions(chosen),
    note("The small figures and the dark line are a 95% interval. A rank is shared (=) where the data cannot separate detectors. ",
      "In gated TPR, a rewrite that wrecks the text earns the attack nothing. † marks an attack that queried the detector. ",
      "Times are from each entry's own machine."),
    note(board.datasets.map((d) => `${d.name}: ${d.human} human and ${d.machine} machine texts.`).join(" ")),
    element("p", { class: "downloads" }, download("csv", "Download CSV"), download("tex", "Download LaTeX")),
  ].flat();
}

function heatMap(chosen) {
  const shade = (value) =>
    value !== null && `background:hsl(215 70% ${97 - 67 * value}%);color:${value > 0.7 ? "#fff" : "#000"}`;
  const columns = chosen.board.attacks.map(({ name, control }, i) => {
    const value = (entry) => (chosen.view.resolved ? entry.heat[i] : null);
    return {
      title: name + (control ? " (control)" : ""), first: "down", value,
      show: (entry) => percent(value(entry), 0) + (entry.queried.includes(name) ? "†" : ""),
      style: (entry) => shade(value(entry)),
    };
  });
  const names = { title: "Detector", heading: true, value: (e) => e.name, show: (e) => detectorLink(e.name) };
  return [
    element("h2", {}, `${measure(chosen)}, in %, for each detector and attack`),
    table("Heat map", [names, ...columns], entries(chosen), "heat"),
    note("Darker is better for the detector. † marks an attack that queried it."),
    ...cautions(chosen),
  ];
}

function attacks(chosen) {
  const { board, view, key } = chosen;
  const ranked = entries(chosen).filter((entry) => entry.rank);
  const rows = board.attacks.map((attack, i) => {
    const rates = ranked.map((entry) => entry.heat[i]).filter((rate) => rate !== null);
    const whole = rates.length && rates.length === ranked.length;
    return {
      ...attack,
      mean: whole ? rates.reduce((sum, rate) => sum + rate) / rates.length : null,
      best: whole ? Math.max(...rates) : null,
    };
  }).sort((a, b) => a.control - b.control || (a.mean ?? 2) - (b.mean ?? 2));
  const number = (title, name, show) => ({ title, class: "number", value: (a) => a[name], show: (a) => show(a[name]) });
  const columns = [
    { title: "Attack", heading: true, value: (a) => a.name, show: (a) => [element("span", { title: a.summary }, a.name), a.control && mark("control", "", true)] },
    number("Mean TPR, %", "mean", percent),
    number("Best detector's, %", "best", percent),
    number("Valid, %", "valid", percent),
    number("Meaning kept, %", "similar", percent),
    number("Length ratio", "length_ratio", (value) => figure(value, 2)),
    number("Perplexity", "perplexity", (value) => figure(value, 1)),
    number("Seconds a text", "seconds_per_text", seconds),
  ];
  return [
    element("h2", {}, `Attacks, strongest first, by ${measure(chosen)} over the ${ranked.length} ranked detectors`),
    table("Attacks", columns, rows),
    note("A valid rewrite keeps the meaning and about the length, and still reads as language."),
    board.examples && element("p", {}, element("a", { href: `data/${key}-examples.html` }, "See texts beside their rewrites")),
    !view.resolved && cautions(chosen)[0],
  ];
}

async function roc(chosen) {
  const { board, key, kind, index, fpr } = chosen;
  const names = board.attacks.map((attack) => attack.name);
  const attack = names.includes(state().attack) ? state().attack : names[0];
  const shown = entries(chosen).filter((entry) => entry.heat[names.indexOf(attack)] !== null).slice(0, MOST_CURVES);
  const named = await Promise.all(shown.map(async (entry) =>
    [entry.name, new Map((await data(`${key}-${entry.number}`)).curves[kind]).get(attack)]));
  return [
    element("h2", {}, "ROC curves"),
    choice("attack", "Attack", names.map((name) => [name, name]), attack),
    await curves(named, index.curve, fpr / 100),
    note(`The first ${MOST_CURVES} detectors that match the search are drawn. Curves are read at ten rates a decade, from the lowest that the human texts resolve.`),
  ];
}

async function detector(chosen) {
  const { board, view, key, kind, index, fpr } = chosen;
  const number = board.detectors.findIndex(({ name }) => name === state().detector);
  if (number < 0) return [warning(`There is no result of ${state().detector} on this dataset.`)];
  const page = await data(`${key}-${number}`);
  const entry = { complete: true, ...view.standings.find((s) => s.detector === state().detector), ...board.detectors[number] };
  const terms = (pairs) => element("dl", {}, pairs.filter(([, value]) => value).flatMap(([term, value]) =>
    [element("dt", {}, term), element("dd", {}, value)]));
  const links = Object.entries(page.links).map(([name, href]) =>
    [name, /^https?:\/\//.test(href) ? element("a", { href, rel: "noopener noreferrer nofollow" }, href) : href]);
  const rows = board.attacks.map(({ name }, i) => ({ name, tpr: view.resolved ? view.heat[number][i] : null }));
  return [
    element("h2", {}, entry.name, marks(entry)),
    element("p", {}, page.summary),
    terms([["Paper", page.paper], ["Training data", page.training_data], ["Departures", page.departures], ...links]),
    page.unscorable > 0 && warning(`Under one attack it could not score ${page.unscorable} texts, which rank lowest.`),
    table("Results", [
      { title: "Attack", heading: true, value: (row) => row.name },
      { title: `${measure(chosen)}, %`, class: "number", value: (row) => row.tpr, show: (row) => percent(row.tpr) },
    ], rows),
    await curves(page.curves[kind], index.curve, fpr / 100),
    element("h2", {}, "To reproduce it"),
    element("pre", {}, page.commands.join("\n") || "No command was given."),
    element("h2", {}, "Settings"),
    terms(Object.entries(page.settings).map(([name, value]) => [name, typeof value === "string" ? value : JSON.stringify(value)])),
  ];
}

function paper({ index, fpr }) {
  const wanted = index.paper.some((row) => 100 * row.fpr === Number(fpr)) ? Number(fpr) : 5;
  const rows = index.paper.filter((row) => 100 * row.fpr === wanted);
  const [, , ...names] = Object.keys(rows[0]);
  const columns = names.map((name, i) => (i < 2
    ? { title: name, value: (row) => row[name] }
    : { title: name, class: "number", value: (row) => (row[name] ? Number(row[name]) : null), show: (row) => row[name] || "–" }));
  return [
    element("h2", {}, `TPR at ${wanted}% FPR, in %, from Table ${rows[0].table} of the CoPA paper`, mark("published, not measured here")),
    table("Published figures", columns, rows),
    note("Fang et al., 2025, arXiv:2505.15337. The paper uses larger models and counts every rewrite, so its figures are not ranked with the others."),
  ];
}

const VIEWS = new Map([
  ["ranking", { title: "Ranking", show: ranking }],
  ["heat", { title: "Heat map", show: heatMap }],
  ["attacks", { title: "Attacks", show: attacks }],
  ["roc", { title: "ROC", show: roc }],
  ["paper", { title: "Paper", show: paper }],
  ["detector", { show: detector }],
]);
