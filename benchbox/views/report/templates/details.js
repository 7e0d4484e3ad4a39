// Draws one row's details when they are asked for. Text only ever enters the page as text nodes.
const data = JSON.parse(document.querySelector("#details").textContent);
const MOST_CLASSES = 60;
const MOST_PAIRS = 10;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat()) made.append(child);
  return made;
}

const heading = (text) => element("h3", {}, text);
const remark = (text) => element("p", { className: "muted" }, text);
const count = (number) => number.toLocaleString("en");
const percent = (share) => `${Math.round(100 * share)}%`;
const ratio = (part, whole) => (whole ? (part / whole).toFixed(3) : "–");
const line = (tag, values) => element("tr", {}, values.map((value) => element(tag, {}, value ?? "")));
const scrolling = (table) => element("div", { className: "scrolling", tabIndex: 0 }, table);

function table(id, header, lines) {
  const body = element("tbody", {}, lines.map((values) => line("td", values)));
  return scrolling(element("table", { id, className: "numbers" }, element("thead", {}, line("th", header)), body));
}

function summary(id, row) {
  const entry = (name, ...value) => element("div", {}, element("dt", {}, name), element("dd", {}, value));
  const badge = element("span", { className: `badge ${row.source}` }, row.source ?? "");
  const scores = row.scores.map(([name, value, range]) => entry(name, element("b", {}, value), element("small", {}, range)));
  const facts = row.facts.flatMap((value, at) => (value ? [entry(data.facts[at], value)] : []));
  return [
    element("h2", {}, row.pipeline),
    remark(`${row.where}; row ${id}`),
    row.source ? element("p", { className: "source" }, badge, " ", data.sources[row.source]) : "",
    row.trouble ? element("p", { className: "source" }, row.trouble) : "",
    element("dl", {}, scores),
    element("dl", {}, facts),
    heading("Reproduce it"),
    ...command(row),
  ];
}

function command(row) {
  if (!row.command) return [remark("No command can: it used Python objects, or plugins that are not installed here.")];
  const paths = "Paths start from the folder where the report was made. A file from elsewhere must be put there.";
  return [element("pre", { id: "command" }, row.command), /\.[a-z]/i.test(row.command) ? remark(paths) : ""];
}

// The matrix comes as pairs: a step along the cells in reading order, and the count there.
function tally(pairs, names, ordered) {
  const classes = names.map((name) => ({ name, support: 0, calls: 0, hits: 0, calledAs: new Map() }));
  for (let at = 0, cell = 0; at < pairs.length; at += 2) {
    cell += pairs[at];
    const [actual, called, rows] = [classes[Math.floor(cell / names.length)], classes[cell % names.length], pairs[at + 1]];
    actual.support += rows;
    called.calls += rows;
    actual.calledAs.set(called, rows);
    if (actual === called) actual.hits = rows;
  }
  return classes.filter((each) => each.support + each.calls).sort((a, b) => (ordered ? 0 : b.support - a.support));
}

function matrixCell(actual, called) {
  const rows = actual.calledAs.get(called);
  if (!rows) return element("td", { className: actual === called ? "hit" : "" });
  const share = rows / actual.support;
  const title = `${actual.name} as ${called.name}: ${count(rows)} of ${count(actual.support)}`;
  const cell = element("td", { title, className: actual === called ? "hit" : "" }, share < 0.005 ? "·" : Math.round(100 * share));
  cell.style.setProperty("--share", percent(0.8 * share ** 0.7));
  return cell;
}

function matrix(classes, ordered) {
  const shown = classes.slice(0, MOST_CLASSES);
  const label = (each) => element("th", { title: each.name }, element("span", {}, each.name));
  const header = element("thead", {}, element("tr", {}, element("th"), shown.map(label)));
  const lines = shown.map((actual) => element("tr", {}, label(actual), shown.map((called) => matrixCell(actual, called))));
  const className = shown.length > 20 ? "matrix dense" : "matrix";
  const part = shown.length < classes.length ? ` These are the ${shown.length} ${ordered ? "lowest" : "largest"} of ${count(classes.length)} classes.` : "";
  return [
    heading("Confusion matrix"),
    remark(`Each line is a true class, ${ordered ? "in order" : "largest first"}, with the percentage of its rows that went to each column's class.${part}`),
    scrolling(element("table", { id: "confusion", className }, header, element("tbody", {}, lines))),
  ];
}

function byClass(classes) {
  const scores = classes.map(({ name, support, calls, hits }) => [
    name, count(support), ratio(hits, calls), ratio(hits, support), ratio(2 * hits, support + calls),
  ]);
  const pairs = classes
    .flatMap((actual) => [...actual.calledAs].map(([called, rows]) => ({ actual, called, rows })))
    .filter(({ actual, called }) => actual !== called)
    .sort((a, b) => b.rows - a.rows)
    .slice(0, MOST_PAIRS)
    .map(({ actual, called, rows }) => [`${actual.name} → ${called.name}`, count(rows), percent(rows / actual.support)]);
  return element(
    "div",
    { className: "halves" },
    element("div", {}, heading("Scores by class"), table("classes", ["class", "rows", "precision", "recall", "F1"], scores)),
    element("div", {}, heading("Commonest confusions"), table("pairs", ["true → predicted", "rows", "of its class"], pairs)),
  );
}

// What the row's task added: a confusion matrix, or a table of text.
function block(given) {
  if (!given.confusion) {
    return [heading(given.title), given.remark ? remark(given.remark) : "", table(given.name, given.header, given.rows)];
  }
  const classes = tally(given.confusion, data.classes[given.classes], given.ordered);
  return [...matrix(classes, given.ordered), byClass(classes)];
}

function mistakes({ mistakes: { title, items } }) {
  const item = (each) => element("li", {}, element("q", { dir: "auto" }, each.text), element("small", {}, each.verdict));
  return [heading(title), items.length ? element("ol", { id: "mistakes" }, items.map(item)) : remark("It made none.")];
}

function history(row) {
  const length = Math.max(...row.history.map((column) => column.length));
  const [header, ...lines] = Array.from({ length }, (_, at) => [at || "epoch", ...row.history.map((column) => column[at])]);
  return [heading("Training"), table("history", header, lines)];
}

function show(id) {
  const row = data.rows[id];
  const missing = () => [heading("Most confident mistakes"), remark(`The dataset was not loaded. ${row.no_mistakes}`)];
  const parts = Object.entries({ mistakes, no_mistakes: missing, history });
  const drawn = parts.flatMap(([key, draw]) => (key in row ? draw(row) : []));
  document.querySelector("#detail").replaceChildren(...summary(id, row), ...row.blocks.flatMap(block), ...drawn);
  dialog.showModal();
  dialog.scrollTop = 0;
}

const dialog = document.querySelector("dialog");
document.addEventListener("click", ({ target }) => {
  if (target.dataset.row) show(target.dataset.row);
  else if (target === dialog) dialog.close();
});
