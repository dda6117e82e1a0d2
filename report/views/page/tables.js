// Tables sort by any column, and a row opens in full. The rows of one table are one tab stop.

const FIRST_ROWS = 10;
const UNITS = {
  ns: 1, us: 1e3, ms: 1e6, s: 1e9, B: 1, KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30, TiB: 2 ** 40,
};
const QUANTITY = new RegExp(`([0-9][0-9,.]*) (${Object.keys(UNITS).join("|")})\\b`, "g");

// "from 1.5 ms" becomes "from 1500000", so that times and sizes inside words sort by their value.
const inOneUnit = (text) => text.replace(
  QUANTITY, (_, figure, unit) => Math.round(figure.replaceAll(",", "") * UNITS[unit]));

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const isNumber = heading.classList.contains("number");
  const before = heading.getAttribute("aria-sort");
  const sign = (before ? before === "ascending" : isNumber) ? -1 : 1;
  const cell = (row) => row.cells[heading.cellIndex];
  const collator = new Intl.Collator("en", { numeric: true });
  const words = (row) => inOneUnit(cell(row).textContent);
  const compare = isNumber ? (a, b) => cell(a).dataset.value - cell(b).dataset.value
                           : (a, b) => collator.compare(words(a), words(b));
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign < 0 ? "descending" : "ascending");
  body.append(...[...body.rows].sort((a, b) => sign * compare(a, b)));
}

function launchesOf({ launches, whose }) {
  const lines = JSON.parse(launches).map(([name, stack, ns]) => ({ name: word(name), stack, ns }));
  return { lines, whose: word(whose ?? 0) };
}

function openRow(row) {
  const headings = row.closest("table").tHead.rows[0].cells;
  const [[, title], ...facts] = [...row.cells].map((cell, i) => [headings[i].textContent,
                                                                 cell.textContent]);
  openDialog(title.trim(), facts, stackLines(Number(row.dataset.stack ?? 0)), {
    name: word(row.dataset.name ?? 0), launches: row.dataset.launches && launchesOf(row.dataset),
  });
}

// The part of a table's window that its pinned first column leaves free.
function roomIn(table) {
  const scroller = table.parentNode, { left } = scroller.getBoundingClientRect();
  return { left: table.tHead.rows[0].cells[0].getBoundingClientRect().right,
           right: left + scroller.clientLeft + scroller.clientWidth };
}

// Half a figure reads as another: 27 us as 7 us. So one that is partly hidden is not shown at all.
function blankCutFigures(table) {
  const SLACK = 4, room = roomIn(table);
  const cut = [...table.tHead.rows[0].cells].map((heading, i) => {
    const box = heading.getBoundingClientRect();
    return i > 0 && heading.matches(".number") && box.width <= room.right - room.left &&
      [room.left, room.right].some((edge) => box.left + SLACK < edge && edge < box.right - SLACK);
  });
  cut.forEach((isCut, i) => {
    if (table.tBodies[0].rows[0].cells[i].classList.contains("cut") === isCut) return;
    for (const row of table.tBodies[0].rows) row.cells[i].classList.toggle("cut", isCut);
  });
}

function revealColumn(heading) {
  const table = heading.closest("table"), room = roomIn(table);
  const box = heading.getBoundingClientRect();
  if (heading.cellIndex)
    table.parentNode.scrollLeft +=
      Math.min(box.left - room.left, Math.max(0, box.right - room.right));
}

// A cell with a link stays whole.
function keepNamesApart(cells) {
  const SHORT = 16, partings = partingsOf(cells.map((cell) => cell.textContent));
  for (const cell of cells) {
    const text = cell.textContent;
    if (text.length <= SHORT || cell.children.length) continue;
    cell.replaceChildren();
    addName(cell, text, partings.get(text));
  }
}

function fitToWindow(table) {
  const watcher = new ResizeObserver(() => blankCutFigures(table));
  for (const { cellIndex } of table.querySelectorAll("th:not(.number)"))
    keepNamesApart([...table.tBodies[0].rows].map((row) => row.cells[cellIndex]));
  for (const node of [table.parentNode, ...table.tHead.rows[0].cells]) watcher.observe(node);
  table.parentNode.onscroll = () => blankCutFigures(table);
  // A column that moved under the pointer would lose the click, so that one waits for it.
  table.tHead.addEventListener("focusin", ({ target }) => {
    if (target.matches(":focus-visible")) revealColumn(target.parentNode);
  });
}

function connectTable(table) {
  const body = table.tBodies[0];
  const stopAt = (chosen) => {
    for (const row of body.rows) row.tabIndex = row === chosen ? 0 : -1;
  };
  const showAll = (isAll) => {
    table.classList.toggle("short", !isAll);
    more.textContent = isAll ? `Show the first ${FIRST_ROWS}`
                             : `Show all ${count(body.rows.length)}`;
    if (!isAll) stopAt(body.rows[0]);
  };
  const more = document.createElement("button");
  more.onclick = () => showAll(table.classList.contains("short"));
  if (body.rows.length > FIRST_ROWS) table.parentNode.after(more);
  showAll(false);

  for (const heading of table.tHead.rows[0].cells) {
    const title = heading.textContent;
    heading.replaceChildren();
    addButton(heading, title, () => {
      sortBy(heading);
      stopAt(body.rows[0]);
      revealColumn(heading);
    });
  }
  fitToWindow(table);
  body.onclick = (event) => {
    const row = event.target.closest("tr");
    if (!row || !getSelection().isCollapsed) return;
    stopAt(row);
    openRow(row);
  };
  body.onkeydown = (event) => {
    const row = event.target;
    const next = {
      ArrowDown: row.nextElementSibling ?? row, ArrowUp: row.previousElementSibling ?? row,
      Home: body.firstElementChild, End: body.lastElementChild,
    }[event.key];
    if (next) {
      if (next.sectionRowIndex >= FIRST_ROWS) showAll(true);
      stopAt(next);
      next.focus();
    } else if (event.key === "Enter" || event.key === " ") {
      openRow(row);
    } else {
      return;
    }
    event.preventDefault();
  };
}
