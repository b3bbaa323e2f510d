"use strict";

const byText = new Intl.Collator("en", { numeric: true });

function sortBy(header) {
  const body = header.closest("table").tBodies[0];
  const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of header.parentNode.cells) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");

  const text = (row) => row.cells[header.cellIndex].textContent.trim();
  const missing = (row) => text(row) === "NA" || text(row) === "";
  const rows = [...body.rows];
  const present = rows.filter((row) => !missing(row));
  const numeric = present.every((row) => !Number.isNaN(Number(text(row))));
  present.sort((a, b) => sign * (numeric ? text(a) - text(b) : byText.compare(text(a), text(b))));
  body.append(...present, ...rows.filter(missing));
}

function search(input) {
  const words = input.value.toLowerCase().split(/\s+/).filter(Boolean);
  const rows = [...input.closest(".table").querySelector("tbody").rows];
  for (const row of rows) {
    const text = [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase();
    row.hidden = !words.every((word) => text.includes(word));
  }
  const found = rows.filter((row) => !row.hidden).length;
  input.nextElementSibling.value = words.length ? `${found} of ${rows.length} match.` : "";
}

function markPlace() {
  const links = [...document.querySelectorAll("nav .chapter, nav .part")];
  const top = (link) => document.getElementById(decodeURIComponent(link.hash.slice(1))).getBoundingClientRect().top;
  const current = links.findLast((link) => top(link) < 120) ?? links[0];
  for (const link of links) link.classList.toggle("current", link === current);
}

document.addEventListener("click", (event) => {
  const header = event.target.closest("th");
  if (header) sortBy(header);
  // A link to a folded part opens it.
  const link = event.target.closest("a.part, a.evidence");
  const part = link && document.getElementById(decodeURIComponent(link.hash.slice(1)));
  const fold = part?.querySelector("details.whole");
  if (fold) fold.open = true;
});
document.addEventListener("input", (event) => search(event.target));
document.addEventListener("scroll", markPlace, { passive: true });
for (const cell of document.querySelectorAll("td")) {
  if (cell.textContent.length > 45) cell.className = "long";
}
markPlace();
