// Adjusts Sphinx's search. This listener is added before the one that starts the search.
document.addEventListener("DOMContentLoaded", () => {
  if (typeof Search === "undefined") return;

  // Sphinx ranks any API name that holds the words above a heading that is those very words.
  const query = (new URLSearchParams(location.search).get("q") ?? "").trim().toLowerCase();
  Scorer.score = ([, title, , apiKind, score]) => {
    if (apiKind) return query.includes(" ") ? score / 10 : score;
    const heading = title.split(" > ").at(-1).toLowerCase();
    if (heading === query) return score + 100;
    return `huq ${title.toLowerCase()}` === query ? score + 50 : score; // a command's own page
  };

  // An excerpt shows only what a reader sees on opening the page.
  const unseen = "details, [hidden], svg, .math, .run-links, .run-note, .onlyprint";
  const htmlToText = Search.htmlToText;
  Search.htmlToText = (html, anchor) => {
    const page = new DOMParser().parseFromString(html, "text/html");
    const main = page.querySelector("[role=main]");
    main.replaceChildren(main.querySelector("article"));
    main.querySelectorAll(unseen).forEach((node) => node.remove());
    return htmlToText(main.outerHTML, anchor).replace(/\s+/g, " ");
  };
});
