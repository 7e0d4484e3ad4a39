// Sorts and filters the leaderboard. The rows are in the page, so it can be read without this.
const table = document.querySelector("#rows");
const rows = [...table.tBodies[0].rows];
const headings = [...table.tHead.rows[0].cells];
const search = document.querySelector("#filter");
const menus = [...document.querySelectorAll(".filters select")];
const words = new Map(rows.map((row) => [row, wordsOf(row)]));
const alphabet = new Intl.Collator("en", { numeric: true });

function wordsOf(row) {
  const texts = [...row.cells].slice(0, 4).flatMap((cell) => [...cell.childNodes].map((node) => node.textContent));
  return [row.dataset.id, ...texts].join(" ").toLowerCase();
}

function filter() {
  const wanted = search.value.toLowerCase().split(/\s+/);
  for (const row of rows) {
    const chosen = menus.every((menu) => !menu.value || row.dataset[menu.dataset.column] === menu.value);
    row.hidden = !(chosen && wanted.every((word) => words.get(row).includes(word)));
  }
  const shown = rows.filter((row) => !row.hidden);
  document.querySelector(".filters output").value = `${shown.length} of ${rows.length} rows`;
  for (const heading of headings) hideIfEmpty(heading, shown);
}

function hideIfEmpty(heading, shown) {
  const empty = shown.length > 0 && !shown.some((row) => row.cells[heading.cellIndex].hasChildNodes());
  if (empty !== heading.hidden) for (const row of table.rows) row.cells[heading.cellIndex].hidden = empty;
}

// Numbers start with the largest and names with the first. Empty cells always come last.
function sort(heading) {
  const cells = rows.map((row) => row.cells[heading.cellIndex]);
  const numeric = cells.some((cell) => cell.dataset.value);
  const descending = heading.ariaSort ? heading.ariaSort === "ascending" : numeric;
  const keyed = cells.map((cell) => [numeric ? (cell.dataset.value ?? "") : cell.textContent, cell.parentNode]);
  const compare = numeric ? (a, b) => a - b : alphabet.compare;
  keyed.sort(([a], [b]) => (a === "") - (b === "") || (descending ? compare(b, a) : compare(a, b)));
  table.tBodies[0].replaceChildren();
  for (const [, row] of keyed) table.tBodies[0].append(row);
  for (const other of headings) other.ariaSort = null;
  heading.ariaSort = descending ? "descending" : "ascending";
}

for (const menu of menus) {
  const values = new Set(rows.map((row) => row.dataset[menu.dataset.column]));
  for (const value of values) menu.add(new Option(value, value));
  menu.hidden = values.size < 2;
}
for (const heading of headings) heading.addEventListener("click", () => sort(heading));
document.querySelector(".filters").addEventListener("input", filter);
filter();
