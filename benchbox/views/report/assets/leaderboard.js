// Sorts and filters the leaderboard. The rows are in the page, so it can be read without this.
const board = document.querySelector("#rows");
const boardRows = [...board.tBodies[0].rows];
const headings = [...board.tHead.rows[0].cells];
const filters = document.querySelector(".filters");
const { q: search, ties } = filters.elements;
const menus = [...filters.querySelectorAll("select")];
const words = new Map(boardRows.map((row) => [row, wordsOf(row)]));
const alphabet = new Intl.Collator("en", { numeric: true });
let order = null;

function wordsOf(row) {
  const texts = [...row.querySelectorAll("td:not([data-value]), small")].map((each) => each.textContent);
  return [...Object.values(row.dataset), ...texts].join(" ").toLowerCase();
}

function filterRows() {
  const wanted = search.value.toLowerCase().split(/\s+/);
  for (const row of boardRows) {
    const chosen = menus.every((menu) => !menu.value || row.dataset[menu.name] === menu.value);
    const leads = !ties.checked || ["best", "tie", "tested"].includes(row.dataset.mark);
    row.hidden = !(chosen && leads && wanted.every((word) => words.get(row).includes(word)));
  }
  const shown = boardRows.filter((row) => !row.hidden);
  filters.querySelector("output").value = `${count(shown.length)} of ${count(boardRows.length)} rows`;
  for (const heading of headings) hideIfEmpty(heading, shown);
  board.style.setProperty("--columns", headings.filter((heading) => !heading.hidden).length);
}

function hideIfEmpty(heading, shown) {
  const empty = shown.length > 0 && !shown.some((row) => row.cells[heading.cellIndex].hasChildNodes());
  if (empty !== heading.hidden) for (const row of board.rows) row.cells[heading.cellIndex].hidden = empty;
}

const isNumeric = (heading, rows) => rows.some((row) => row.cells[heading.cellIndex].dataset.value);

// A first click puts the largest number or the first name on top.
function nextIsDescending(heading, rows) {
  return heading.ariaSort ? heading.ariaSort === "ascending" : isNumeric(heading, rows);
}

// Empty cells always come last.
function sortBy(heading, rows, descending) {
  const numeric = isNumeric(heading, rows);
  const key = (cell) => (numeric ? (cell.dataset.value ?? "") : cell.textContent);
  const compare = numeric ? (a, b) => a - b : alphabet.compare;
  const keyed = rows.map((row) => [key(row.cells[heading.cellIndex]), row]);
  keyed.sort(([a], [b]) => (a === "") - (b === "") || (descending ? compare(b, a) : compare(a, b)));
  arrange(heading.closest("table"), keyed.map(([, row]) => row));
  heading.ariaSort = descending ? "descending" : "ascending";
}

function arrange(table, rows) {
  table.tBodies[0].replaceChildren();
  for (const row of rows) table.tBodies[0].append(row);
  for (const heading of table.tHead.rows[0].cells) heading.ariaSort = null;
}

function showLeaderboard(view) {
  search.value = view.get("q") ?? "";
  ties.checked = view.has("ties");
  for (const menu of menus) {
    menu.selectedIndex = Math.max(0, [...menu.options].findIndex((option) => option.value === view.get(menu.name)));
  }
  filterRows();
  if (order === view.get("sort")) return;
  order = view.get("sort");
  const heading = headings.find((each) => each.dataset.column === order?.replace(/^-/, ""));
  heading ? sortBy(heading, boardRows, order.startsWith("-")) : arrange(board, boardRows);
}

for (const menu of menus) {
  const values = new Set(boardRows.map((row) => row.dataset[menu.name]));
  for (const value of values) menu.add(new Option(value, value));
  menu.hidden = values.size < 2;
}
for (const heading of headings) {
  heading.onclick = () => go({ sort: (nextIsDescending(heading, boardRows) ? "-" : "") + heading.dataset.column, at: "" });
}
filters.onsubmit = (event) => event.preventDefault();
filters.oninput = ({ target }) => {
  const typing = target === search && view().has("q"); // Back undoes a search, not each of its letters.
  go({ [target.name]: target === ties && !ties.checked ? "" : target.value, at: "" }, { replace: typing });
};
