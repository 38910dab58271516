// Draws the view that the address names, whenever the address changes.
"use strict";

const byId = (id) => document.getElementById(id);
const search = element("input", { id: "q", type: "search" });
const searchLabel = element("label", {}, "Find a detector", search);
let latest = 0;

search.oninput = () => location.replace(address({ q: search.value }));
byId("switches").onsubmit = (event) => event.preventDefault();
byId("switches").append(searchLabel);

async function choose() {
  const asked = state();
  const index = await data("index");
  const suite = index.suites.find(({ id }) => id === asked.suite) || index.suites[0];
  const { name, key } = suite.boards.find((board) => board.name === asked.dataset) || suite.boards[0];
  const fpr = index.fprs.includes(asked.fpr) ? asked.fpr : index.fprs[0];
  const kind = asked.kind === "raw" ? "raw" : "gated";
  const board = await data(key);
  return { index, suite, name, key, fpr, kind, board, view: board.views[`${fpr}-${kind}`] };
}

function drawSwitches({ index, suite, name, fpr, kind }) {
  // The search box stays in place, so that typing is not interrupted.
  while (searchLabel.previousSibling) searchLabel.previousSibling.remove();
  searchLabel.before(
    choice("suite", "Suite", index.suites.map((each) => [each.id, each.name]), suite.id),
    choice("dataset", "Dataset", suite.boards.map((board) => [board.name, board.name]), name),
    choice("fpr", "False-positive rate", index.fprs.map((rate) => [rate, `${rate}%`]), fpr),
    choice("kind", "Rewrites", [["gated", "Gated: valid only"], ["raw", "Raw: all count"]], kind),
  );
  if (document.activeElement !== search) search.value = state().q || "";
}

async function draw() {
  const turn = ++latest;
  const name = VIEWS.has(state().view) ? state().view : "ranking";
  const chosen = await choose();
  const content = (await VIEWS.get(name).show(chosen)).filter(Boolean);
  if (turn !== latest) return;
  const focused = document.activeElement;
  const tabs = [...VIEWS].filter(([, { title }]) => title).map(([view, { title }]) => {
    const href = address({ ...fresh, view, detector: "" });
    return element("a", { href, id: `tab-${view}`, "aria-current": view === name && "page" }, title);
  });
  byId("tabs").replaceChildren(...tabs);
  drawSwitches(chosen);
  for (const plot of document.querySelectorAll(".js-plotly-plot")) Plotly.purge(plot);
  byId("view").replaceChildren(...content);
  if (!focused.isConnected) (byId(focused.id) || byId("view")).focus({ preventScroll: Boolean(focused.id) });
  await Promise.all(content.map((part) => part.draw?.()));
  if (turn === latest) byId("view").dataset.shown = location.hash;
}

const redraw = () => draw().catch((error) => {
  byId("view").replaceChildren(warning(error.message));
  throw error;
});
addEventListener("hashchange", redraw);
redraw();
