// An equation or a table that is wider than the page must not look as if it were whole.
const SMALLEST_SCALE = 0.7;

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
  };
  const observer = new ResizeObserver(update);
  [box, ...box.children].forEach((node) => observer.observe(node));
  box.addEventListener("scroll", update);
}

document.addEventListener("DOMContentLoaded", () => {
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
