// Sorting, filtering and pointing. The page is complete without them. Labels are only ever set as text.
"use strict";

const FEWEST_TO_FILTER = 9;
const alphabet = new Intl.Collator(undefined, { numeric: true });

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// A heading spans two cells where its column has intervals.
function columnsOf(table, rows) {
  let next = 0;
  return [...table.tHead.rows[0].cells].map((heading) => {
    const place = next;
    next += heading.colSpan;
    return { heading, name: heading.textContent, texts: rows.map((row) => row.cells[place].textContent) };
  });
}

// Each press goes on from ascending to descending to the original order. Gaps always come last.
function makeSortable(table, rows, columns) {
  for (const { heading, name, texts } of columns) {
    const ranks = JSON.parse(heading.dataset.ranks);
    const keys = ranks ?? texts.map((text) => (text === "" || text === heading.dataset.missing ? null : text));
    const compare = ranks ? (a, b) => a - b : alphabet.compare;
    const button = element("button", { type: "button" }, name);
    heading.replaceChildren(button);
    button.addEventListener("click", () => {
      const now = heading.getAttribute("aria-sort");
      const sign = now === null ? 1 : now === "ascending" ? -1 : 0;
      const order = [...rows.keys()];
      for (const column of columns) column.heading.removeAttribute("aria-sort");
      if (sign) {
        heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
        const isGap = (row) => keys[row] === null;
        order.sort((a, b) => (isGap(a) || isGap(b) ? isGap(a) - isGap(b) : sign * compare(keys[a], keys[b])));
      }
      table.tBodies[0].append(...order.map((row) => rows[row]));
    });
  }
}

function makeFilterable(table, rows, columns) {
  const plain = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
  const search = element("input", { type: "search" });
  const dimensions = columns
    .filter(({ heading }) => "dimension" in heading.dataset)
    .map(({ name, texts }) => {
      const labels = [...new Set(texts)];
      const menu = element("select", {}, ...["All", ...labels].map((label) => new Option(label)));
      return { name, texts, menu, chosen: () => labels[menu.selectedIndex - 1] };
    });
  const contents = rows.map((row) => plain([...row.cells].map((cell) => cell.textContent).join(" ")));
  const controls = element(
    "div",
    { className: "filters" },
    element("label", {}, "Search", search),
    ...dimensions.map(({ name, menu }) => element("label", {}, name, menu)),
  );
  const status = element("p", { className: "note", role: "status" });

  // A Latin word is matched from its start, or "male" would find "female" too.
  const pattern = (word) => new RegExp((/^[a-z]/.test(word) ? "(?<![a-z])" : "") + word.replace(/[^\w]/g, "\\$&"));

  function filter() {
    const words = plain(search.value).split(/\s+/).filter(Boolean).map(pattern);
    const active = dimensions.filter(({ chosen }) => chosen() !== undefined);
    rows.forEach((row, place) => {
      const isChosen = active.every(({ texts, chosen }) => texts[place] === chosen());
      row.hidden = !(isChosen && words.every((word) => word.test(contents[place])));
    });
    const terms = active.map(({ name, chosen }) => `${name} = ${chosen()}`);
    if (words.length) terms.push(`“${search.value.trim()}”`);
    const shown = rows.filter((row) => !row.hidden).length;
    status.textContent = terms.length ? `Showing ${shown} of ${rows.length} rows: ${terms.join(", ")}.` : "";
  }

  controls.addEventListener("input", filter);
  controls.addEventListener("change", filter);
  table.parentElement.before(controls, status);
}

function makePointable(picture) {
  const { ranked, headings, strata } = JSON.parse(picture.dataset.spots);
  const guide = element("div", { className: "guide", hidden: true });
  const ring = element("div", { className: "ring", hidden: true });
  const card = element("div", { className: "card", role: "status" });
  const hint = "Point at a stratum to see who it is, or tab to the figure and use the arrow keys.";
  let current = null;

  function show(place) {
    if (place === current) return;
    current = place;
    guide.hidden = ring.hidden = true;
    card.replaceChildren();
    if (place === null) return;
    const [left, top, ...values] = strata[place];
    guide.hidden = !ranked;
    ring.hidden = top === null;
    guide.style.left = ring.style.left = `${left}%`;
    ring.style.top = `${top}%`;
    // The marks rise to the right, so the room is below them on the left and above them on the right.
    card.style.inset =
      left < 55
        ? `calc(${Math.min(top ?? 40, 60)}% + 1rem) auto auto calc(${left}% + 1rem)`
        : `2.5rem calc(${100 - left}% + 1rem) auto auto`;
    card.append(...values.map((value, at) => element("div", {}, `${headings[at]}: `, element("strong", {}, value))));
  }

  function point(event) {
    const box = picture.getBoundingClientRect();
    const distances = strata.map(([left, top]) =>
      Math.hypot(
        box.left + (box.width * left) / 100 - event.clientX,
        ranked ? 0 : box.top + (box.height * top) / 100 - event.clientY,
      ),
    );
    const least = Math.min(...distances);
    show(least < 40 ? distances.indexOf(least) : null);
  }

  function step(event) {
    const last = strata.length - 1;
    const from = current ?? -1;
    const moves = { ArrowRight: from + 1, ArrowLeft: from - 1, PageDown: from + 10, PageUp: from - 10, Home: 0, End: last };
    if (event.key === "Escape") show(null);
    if (!(event.key in moves) || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    show(Math.max(0, Math.min(last, moves[event.key])));
  }

  // The role makes a screen reader pass the arrow keys on.
  Object.assign(picture, { tabIndex: 0, role: "application", ariaLabel: `${picture.firstElementChild.ariaLabel}. ${hint}` });
  picture.append(guide, ring, card);
  picture.after(element("p", { className: "note hint" }, hint));
  picture.addEventListener("pointermove", point);
  picture.addEventListener("pointerdown", point);
  picture.addEventListener("pointerleave", () => picture === document.activeElement || show(null));
  picture.addEventListener("focus", () => show(current ?? 0));
  picture.addEventListener("blur", () => show(null));
  picture.addEventListener("keydown", step);
}

for (const table of document.querySelectorAll("table:has([data-dimension])")) {
  const rows = [...table.tBodies[0].rows];
  const columns = columnsOf(table, rows);
  makeSortable(table, rows, columns);
  if (rows.length >= FEWEST_TO_FILTER) makeFilterable(table, rows, columns);
}
document.querySelectorAll("[data-spots]").forEach(makePointable);
