// Tables sort by any column, and a row opens in full. The rows of one table are one tab stop.

const FIRST_ROWS = 10;

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const isNumber = heading.classList.contains("number");
  const before = heading.getAttribute("aria-sort");
  const sign = (before ? before === "ascending" : isNumber) ? -1 : 1;
  const cell = (row) => row.cells[heading.cellIndex];
  const collator = new Intl.Collator("en", { numeric: true });
  const compare = isNumber ? (a, b) => cell(a).dataset.value - cell(b).dataset.value
                           : (a, b) => collator.compare(cell(a).textContent, cell(b).textContent);
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign < 0 ? "descending" : "ascending");
  body.append(...[...body.rows].sort((a, b) => sign * compare(a, b)));
}

function openRow(row) {
  const headings = row.closest("table").tHead.rows[0].cells;
  const [[, title], ...facts] = [...row.cells].map((cell, i) => [headings[i].textContent,
                                                                 cell.textContent]);
  const name = word(row.dataset.name ?? 0);
  if (name && name !== title) facts.push(["name", name]);
  openDialog(title, facts, stackLines(Number(row.dataset.stack ?? 0)));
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
    });
  }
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
