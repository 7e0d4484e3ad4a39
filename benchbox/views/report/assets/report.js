// The address holds the view: the open row, the filters and the order. Controls only change the address, and the
// page follows it, so that reloading, going back and sending a link all work alike.
const view = () => new URLSearchParams(location.hash.includes("=") ? location.hash.slice(1) : "");

function go(changes, { replace = false } = {}) {
  const next = view();
  for (const [name, value] of Object.entries(changes)) value ? next.set(name, value) : next.delete(name);
  history[replace ? "replaceState" : "pushState"](null, "", `#${next}`);
  follow();
}

function follow() {
  showLeaderboard(view());
  showRow(view().get("row"));
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (link.dataset.row) return go({ row: link.dataset.row });
  go({ at: link.hash.slice(1) });
  document.getElementById(link.hash.slice(1)).scrollIntoView();
});

// On paper nothing can be unfolded.
let folded = [];
addEventListener("beforeprint", () => {
  folded = [...document.querySelectorAll("details:not([open])")];
  for (const each of folded) each.open = true;
});
addEventListener("afterprint", () => {
  for (const each of folded) each.open = false;
});

addEventListener("popstate", follow);
follow();
if (performance.getEntriesByType("navigation")[0]?.type === "navigate") {
  const filtered = [...view().keys()].some((name) => name !== "row");
  document.getElementById(view().get("at") ?? (filtered ? "leaderboard" : null))?.scrollIntoView();
}
