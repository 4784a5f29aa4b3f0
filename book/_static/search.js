// Adjusts Sphinx's search. This listener is added before the one that starts the search.
document.addEventListener("DOMContentLoaded", () => {
  if (typeof Search === "undefined") return;

  // Sphinx ranks any API name that holds the words above a heading that is those very words.
  const query = (new URLSearchParams(location.search).get("q") ?? "").trim().toLowerCase();
  const pages = [...document.querySelectorAll(".bd-links a.internal")].map((link) => link.pathname);
  Scorer.score = ([page, title, , apiKind, score]) => {
    if (apiKind) return query.includes(" ") ? score / 10 : score;
    // It breaks ties by the alphabet. In the book's order, a term is defined before it is used.
    score -= pages.findIndex((path) => path.endsWith(`/${page}.html`)) / 1000;
    const heading = title.split(" > ").at(-1).toLowerCase();
    if (heading === query) return score + 100;
    return `huq ${title.toLowerCase()}` === query ? score + 50 : score; // a command's own page
  };

  // An excerpt shows only the prose that a reader sees on opening the page.
  const unseen = "details, pre, [hidden], svg, .math, .huq-sliders, .run-links, .onlyprint";
  const htmlToText = Search.htmlToText;
  Search.htmlToText = (html, anchor) => {
    const page = new DOMParser().parseFromString(html, "text/html");
    const main = page.querySelector("[role=main]");
    main.replaceChildren(main.querySelector("article"));
    main.querySelectorAll(unseen).forEach((node) => node.remove());
    return htmlToText(main.outerHTML, anchor).replace(/\s+/g, " ");
  };
});
