// Nothing is cut off unannounced: a wide table becomes cards, a wide formula shrinks, and
// whatever must still scroll says so. On paper, every fold is open and the theme is light.
{
  const SMALLEST = 0.75; // outside a box, a formula scrolls rather than shrink past this
  const all = (selector) => [...document.querySelectorAll(`article.bd-article :is(${selector})`)];
  const overflows = (element) => element.scrollWidth > element.clientWidth + 1;

  const block = (element) => {
    const parent = element.parentElement;
    return getComputedStyle(parent).display.startsWith("inline") ? block(parent) : parent;
  };
  const room = (element) => {
    const parent = block(element);
    const { paddingLeft, paddingRight } = getComputedStyle(parent);
    return parent.clientWidth - parseFloat(paddingLeft) - parseFloat(paddingRight);
  };

  for (const formula of all("span.math")) {
    const { previousSibling: before, nextSibling: after } = formula;
    const opening = before instanceof Text && before.data.match(/[(\[‘“]+$/);
    const closing = after instanceof Text && after.data.match(/^[-.,;:!?)\]’”]+/);
    const unbroken = Object.assign(document.createElement("span"), { className: "unbroken" });
    formula.replaceWith(unbroken);
    unbroken.append(opening?.[0] ?? "", formula, closing?.[0] ?? "");
    if (opening) before.data = before.data.slice(0, opening.index);
    if (closing) after.data = after.data.slice(closing[0].length);
  }

  const tables = all("table:has(> thead)");
  for (const table of tables) {
    const heads = [...table.tHead.rows[0].cells];
    for (const cell of table.querySelectorAll("tbody td:not([data-label])")) {
      const head = heads[cell.cellIndex]?.cloneNode(true);
      const label = Object.assign(document.createElement("span"), { className: "card-label" });
      label.append(...((head?.querySelector("p") ?? head)?.childNodes ?? []));
      // A card's first cell is its title, and needs no label unless it is a bare number.
      if (!/\p{L}/u.test(cell.textContent)) label.classList.add("needed");
      if (cell.textContent.trim()) cell.prepend(label);
    }
  }

  // On a phone, sentences in one of several columns come out a word or two to the line.
  const cramped = (table) =>
    room(table) < 500 &&
    table.tHead.rows[0].cells.length > 2 &&
    [...table.rows].some((row) => row.offsetHeight > 6 * parseFloat(getComputedStyle(row).fontSize));

  const fit = () => {
    const formulas = all("div.math, .unbroken");
    tables.forEach((table) => table.classList.remove("cards"));
    formulas.forEach((formula) => formula.style.removeProperty("--shrink"));
    tables
      .filter((table) => overflows(table) || table.offsetWidth > room(table) + 1 || cramped(table))
      .forEach((table) => table.classList.add("cards"));

    const scales = formulas.map((formula) => {
      const displayed = formula.matches("div");
      const typeset = displayed ? formula.querySelector("mjx-math") : formula;
      const scale = ((displayed ? formula.clientWidth : room(formula)) - 2) / typeset?.offsetWidth;
      return displayed && !formula.closest(".admonition") ? Math.max(scale, SMALLEST) : scale;
    });
    formulas.forEach((formula, index) => {
      const scale = scales[index];
      if (scale > 0 && scale < 1) formula.style.setProperty("--shrink", scale);
    });
    all("div.math, div.highlight > pre")
      .map((box) => [box, overflows(box)])
      .forEach(([box, wide]) => box.classList.toggle("scrolls", wide));
  };

  let width;
  window.fitted = new Promise((resolve) => addEventListener("load", resolve))
    .then(() => window.MathJax?.startup?.promise)
    .then(() => document.fonts.ready)
    .then(() => {
      for (const article of document.querySelectorAll("article.bd-article")) {
        fit();
        width = article.clientWidth;
        article.addEventListener("toggle", () => requestAnimationFrame(fit), true);
        new ResizeObserver(() => {
          if (width !== article.clientWidth) requestAnimationFrame(fit);
          width = article.clientWidth;
        }).observe(article);
      }
      document.querySelector("tr:target")?.scrollIntoView({ block: "center" });
    });

  addEventListener("beforeprint", () => {
    const folded = all("details:not([open])");
    const settings = document.documentElement.dataset;
    const { theme } = settings;
    const restore = () => {
      folded.forEach((fold) => (fold.open = false));
      settings.theme = theme;
    };
    folded.forEach((fold) => (fold.open = true));
    settings.theme = "light";
    addEventListener("afterprint", restore, { once: true });
  });
}
