// An equation or a table that is wider than the page must not look as if it were whole.
const SMALLEST_SCALE = 0.7;
const PROSE_WORDS = 7;
const STARTS_AS_NUMBER = /^\s*[[(]?[-−+]?\d/;

// The first column stays in view only if each other column still fits beside it. A number whose
// start has scrolled out of view may have lost its sign, so it is hidden until it is whole again.
function guardColumns(box) {
  const width = (cell) => cell.getBoundingClientRect().width;
  const widest = (selector) => Math.max(0, ...[...box.querySelectorAll(selector)].map(width));
  const first = widest("tr > :first-child");
  const fixed = first + widest("tr > :not(:first-child)") <= box.clientWidth;
  box.classList.toggle("fixed-column", fixed && box.classList.contains("scrolls"));
  const edge = box.getBoundingClientRect().left + (fixed ? first : 0);
  const text = document.createRange();
  const cells = [...box.querySelectorAll(fixed ? "tr > :not(:first-child)" : "tr > *")];
  const cut = cells.map((cell) => {
    if (!box.scrollLeft || !STARTS_AS_NUMBER.test(cell.textContent)) return false;
    text.selectNodeContents(cell.querySelector("p") ?? cell);
    return width(cell) <= box.clientWidth && text.getBoundingClientRect().left < edge - 1;
  });
  cells.forEach((cell, i) => cell.classList.toggle("is-cut", cut[i]));
}

function watchWidth(box, what) {
  const hint = document.createElement("div");
  hint.className = "scroll-hint";
  hint.textContent = `This ${what} goes on: scroll it sideways →`;
  hint.hidden = true;
  box.before(hint);
  const update = () => {
    hint.hidden = box.scrollWidth <= box.clientWidth + 1;
    box.classList.toggle("scrolls", !hint.hidden);
    box.classList.toggle("has-more", box.scrollLeft + box.clientWidth < box.scrollWidth - 1);
    box.tabIndex = hint.hidden ? -1 : 0; // so that the arrow keys can scroll it
    if (what === "table") guardColumns(box);
  };
  const observer = new ResizeObserver(update);
  [box, ...box.children].forEach((node) => observer.observe(node));
  box.addEventListener("scroll", update);
}

// A table whose last column is prose is stacked on a phone, where its middle columns need names.
function markDefinitions(table) {
  const words = (cell) => cell.textContent.trim().split(/\s+/).length;
  if (![...table.querySelectorAll("td:last-child")].some((cell) => words(cell) >= PROSE_WORDS)) return;
  table.classList.add("definitions");
  for (const text of table.querySelectorAll("td:not(:first-child, :last-child) > p")) {
    text.dataset.column = table.tHead.rows[0].cells[text.parentNode.cellIndex].textContent.trim();
  }
}

document.addEventListener("DOMContentLoaded", () => {
  document.querySelectorAll(".bd-article table:has(thead):not(.cell_output *)").forEach(markDefinitions);
  const tables = ".bd-article :is(.pst-scrollable-table-container, .text_html:has(table))";
  for (const box of document.querySelectorAll(tables)) {
    watchWidth(box, "table");
  }
});

window.addEventListener("load", async () => {
  await window.MathJax?.startup?.promise;
  for (const box of document.querySelectorAll(".bd-article div.math")) {
    // The equation shrinks with the page for as long as it stays legible.
    const drawing = box.querySelector("mjx-container > svg");
    drawing?.style.setProperty("min-width", `calc(${SMALLEST_SCALE} * ${drawing.getAttribute("width")})`);
    watchWidth(box, "equation");
  }
});
