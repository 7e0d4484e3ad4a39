// Draws one row's details when they are asked for. Text only ever enters the page as text nodes.
const data = JSON.parse(document.querySelector("#details").textContent);
const dialog = document.querySelector("dialog");
const MOST_RIVALS = 3;
const SHORT_TEXT = 400;
let openRow = null;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat()) made.append(child);
  return made;
}

const title = (text) => element("h3", {}, text);
const remark = (text) => (text ? element("p", { className: "muted" }, text) : "");
const count = (number) => number.toLocaleString("en");
const percent = (share) => (share < 0.005 ? "under 1%" : `${Math.round(100 * share)}%`);
const ratio = (part, whole) => (whole ? (part / whole).toFixed(3) : "");
const breakable = (text) => text.split(/(?<=_)/).flatMap((part) => [part, element("wbr")]);
const scrolling = (table) => element("div", { className: "scrolling", tabIndex: 0 }, table);

function cell(content) {
  const made = element("td", {}, content ?? "");
  const number = typeof content === "string" && content.match(/^[-+]?\d[\d,]*(\.\d+)?(?=%?$| to )/);
  if (number) made.dataset.value = number[0].replaceAll(",", "");
  return made;
}

function table(id, header, lines) {
  const rows = lines.map((values) => element("tr", {}, values.map(cell)));
  const onclick = ({ currentTarget }) => sortBy(currentTarget, rows, nextIsDescending(currentTarget, rows));
  const head = element("tr", {}, header.map((name) => element("th", { onclick }, element("button", {}, name))));
  return scrolling(element("table", { id, className: "numbers" }, element("thead", {}, head), element("tbody", {}, rows)));
}

const entry = (name, ...value) => element("div", {}, element("dt", {}, name), element("dd", {}, value));

function summary(id, row) {
  const badge = element("span", { className: `badge ${row.source}` }, row.source ?? "");
  const scores = row.scores.map(([name, value, range]) => entry(name, element("b", {}, value), element("small", {}, range)));
  return [
    element("h2", {}, row.pipeline),
    remark(`${row.where}; row ${id}`),
    row.source ? element("p", { className: "source" }, badge, " ", data.sources[row.source]) : "",
    row.trouble ? element("p", { className: "source" }, row.trouble) : "",
    element("dl", { className: "scores" }, scores),
  ];
}

function facts(row) {
  const entries = row.facts.flatMap((value, at) => (value ? [entry(data.facts[at], value)] : []));
  return entries.length ? [title("About the row"), element("dl", {}, entries)] : [];
}

function command(row) {
  const none = "No command can: it used Python objects, or plugins that are not installed here.";
  if (!row.command) return [title("Reproduce it"), remark(none)];
  const text = element("pre", { id: "command" }, row.command);
  // navigator.clipboard is missing from a page that is served over plain HTTP.
  const onclick = ({ target }) => {
    getSelection().selectAllChildren(text);
    if (document.execCommand("copy")) target.textContent = "Copied";
  };
  const paths = "Paths start from the folder where the report was made. A file from elsewhere must be put there.";
  return [
    title("Reproduce it"),
    element("div", { className: "command" }, text, element("button", { className: "control", onclick }, "Copy")),
    remark(/\.[a-z]/i.test(row.command) && paths),
  ];
}

// A line is a class, its rows and its predictions, and then pairs: what it was taken for, and how often.
function readClass([index, support, calls, ...pairs]) {
  const takenFor = new Map();
  for (let at = 0; at < pairs.length; at += 2) takenFor.set(pairs[at], pairs[at + 1]);
  return { index, support, calls, takenFor, hits: takenFor.get(index) ?? 0 };
}

function matrixCell(actual, called, names) {
  const rows = actual.takenFor.get(called.index);
  const made = element("td", { className: actual === called ? "hit" : "" });
  if (!rows) return made;
  const share = rows / actual.support;
  made.title = `${names[actual.index]} as ${names[called.index]}: ${count(rows)} of ${count(actual.support)}`;
  made.append(share < 0.005 ? "·" : Math.round(100 * share));
  made.style.setProperty("--share", `${Math.round(80 * share ** 0.7)}%`);
  return made;
}

function matrix(classes, names, ordered) {
  const shown = ordered ? [...classes].sort((a, b) => a.index - b.index) : classes;
  const label = (each) => element("th", {}, element("span", {}, names[each.index]));
  const header = element("thead", {}, element("tr", {}, element("th"), shown.map(label)));
  const lines = shown.map((actual) => element("tr", {}, label(actual), shown.map((called) => matrixCell(actual, called, names))));
  const made = element("table", { id: "confusion", className: shown.length > 20 ? "matrix dense" : "matrix" }, header, element("tbody", {}, lines));
  made.style.setProperty("--classes", shown.length);
  return [
    title("Confusion matrix"),
    remark(`Each line is a true class, ${ordered ? "in order" : "worst first"}, with the percentage of its rows that went to each column's class.`),
    scrolling(made),
  ];
}

function classLine({ index, support, calls, hits, takenFor }, names) {
  const rivals = [...takenFor].filter(([called]) => called !== index).slice(0, MOST_RIVALS);
  const errors = rivals.map(([called, rows]) => `${names[called]}\u00a0(${percent(rows / support)})`).join(", ");
  const never = calls ? [] : [" ", element("span", { className: "badge warning" }, "never predicted")];
  const name = [
    element("div", {}, element("bdi", {}, breakable(names[index])), never),
    errors && element("small", {}, `taken for ${errors}`),
  ];
  return [name, ratio(2 * hits, support + calls), ratio(hits, calls), ratio(hits, support), count(support)];
}

function confusion(given) {
  const [names, classes] = [[...data.classes[given.classes], "(no answer)"], given.lines.map(readClass)];
  const pairs = given.pairs.map(([actual, called, rows]) => [`${names[actual]} → ${names[called]}`, count(rows)]);
  const part = classes.length < given.total ? `The ${count(classes.length)} worst of ${count(given.total)} classes` : "Classes, worst first";
  const lines = classes.map((each) => classLine(each, names));
  const halves = element(
    "div",
    { className: "halves" },
    element("div", {}, title(part), table("classes", ["class", "F1", "precision", "recall", "rows"], lines)),
    pairs.length ? element("div", {}, title("Commonest confusions"), table("pairs", ["true → predicted", "rows"], pairs)) : "",
  );
  halves.querySelector("th:nth-child(2)").ariaSort = "ascending";
  return [halves, ...(given.whole ? matrix(classes, names, given.ordered) : [])];
}

// What the row's task added: a confusion matrix, or a table of text.
function block(given) {
  return given.lines ? confusion(given) : [title(given.title), remark(given.remark), table(given.name, given.header, given.rows)];
}

function mistake({ text: at, row, verdict }) {
  const letters = [...data.texts[at]];
  const quote = element("q", { dir: "auto" }, letters.slice(0, SHORT_TEXT).join(""));
  const item = element("li", {}, element("small", {}, `Row ${row}: ${verdict}`), quote);
  if (letters.length > SHORT_TEXT) {
    const onclick = ({ target }) => {
      item.classList.add("whole");
      target.remove();
    };
    quote.append(element("span", { className: "rest" }, letters.slice(SHORT_TEXT).join("")));
    item.append(element("button", { className: "link", onclick }, `… read all ${count(letters.length)} characters`));
  }
  return item;
}

function mistakes(row) {
  if (row.no_mistakes) return [title("Mistakes"), remark(`The dataset was not loaded. ${row.no_mistakes}`)];
  if (!row.mistakes) return [];
  const items = row.mistakes.items.map(mistake);
  return [title(row.mistakes.title), items.length ? element("ol", { id: "mistakes" }, items) : remark("It made none.")];
}

function training(row) {
  if (!row.history) return [];
  const length = Math.max(...row.history.map((column) => column.length));
  const [header, ...lines] = Array.from({ length }, (_, at) => [`${at || "epoch"}`, ...row.history.map((column) => column[at])]);
  return [title("Training"), table("history", header, lines)];
}

function showRow(id) {
  if (id === openRow) return;
  openRow = id;
  if (!id) return dialog.close();
  const row = Object.hasOwn(data.rows, id) && data.rows[id];
  const parts = row
    ? [summary(id, row), row.blocks.flatMap(block), mistakes(row), training(row), command(row), facts(row)]
    : [element("h2", {}, "No such row"), remark(`This report has no row ${id}. A later run may have replaced it.`)];
  document.querySelector("#detail").replaceChildren(...parts.flat());
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
}

const closeRow = () => go({ row: "" });
dialog.querySelector(".close button").onclick = closeRow;
dialog.onclick = ({ target }) => target === dialog && closeRow();
dialog.oncancel = closeRow;
