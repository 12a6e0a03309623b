
// A click on a column's head sorts its table by that column, and another click turns the order round.
const order = new Intl.Collator("en", { numeric: true });
const units = { ns: 1e-9, us: 1e-6, ms: 1e-3, s: 1, KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30, TiB: 2 ** 40 };

function amountOf(text) {
  const [, number, unit] = text.match(/^([-+]?[\d.]+(?:e[-+]?\d+)?) ?([a-zA-Z%]*)$/) ?? [];
  return Number(number) * (units[unit] ?? 1);
}

function compare(left, right) {
  const difference = amountOf(left) - amountOf(right);
  return Number.isNaN(difference) ? order.compare(left, right) : difference;
}

function sortBy(head) {
  const sign = head.ariaSort === "ascending" ? -1 : 1;
  for (const other of head.parentElement.cells) other.ariaSort = null;
  head.ariaSort = sign > 0 ? "ascending" : "descending";
  const body = head.closest("table").tBodies[0];
  const key = (row) => row.cells[head.cellIndex]?.textContent ?? "";
  body.append(...[...body.rows].sort((left, right) => sign * compare(key(left), key(right))));
}

for (const head of document.querySelectorAll("main th")) {
  head.tabIndex = 0;
  head.addEventListener("click", () => sortBy(head));
  head.addEventListener("keydown", (event) => event.key === "Enter" && sortBy(head));
}
