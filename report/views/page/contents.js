// Ways to a part of the page that need no scrolling.

// Headings, tables and processes, but not what is inside a folded process.
const partsOfPage = () =>
  [...document.querySelectorAll("main h2, .table > summary, .process > summary")]
    .filter((node) => node.checkVisibility());

function goTo(part) {
  dialog.close();
  if (part.matches("summary")) part.parentNode.open = true;
  else part.tabIndex = -1;
  part.scrollIntoView();
  part.focus();
}

function openContents() {
  const { body, buttons } = startDialog("Go to");
  const filter = add(body, "input", { type: "text", "aria-label": "Part", placeholder: "Find" });
  const list = add(body, "div", { class: "choices contents" });
  const parts = partsOfPage().map((part) => ({ part, name: part.firstChild.textContent.trim() }));
  filter.oninput = () => {
    const placeIn = ({ name }) => name.toLowerCase().indexOf(filter.value.toLowerCase());
    const found = parts.filter((each) => placeIn(each) >= 0);
    list.replaceChildren();
    for (const { part, name } of found.sort((a, b) => placeIn(a) - placeIn(b)))
      addChoice(list, name, part.querySelector("small")?.textContent ?? "", () => goTo(part));
  };
  filter.onkeydown = (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    list.firstChild?.click();
  };
  filter.oninput();
  // A keyboard on the screen would cover the list.
  showDialog(buttons, matchMedia("(pointer: coarse)").matches ? null : filter);
}

function connectContents() {
  addButton(document.querySelector(".maker"), "Go to…", openContents, { "aria-keyshortcuts": "g" });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "g" || hasModifier(event) || dialog.open || event.target.matches("input"))
      return;
    event.preventDefault();
    openContents();
  });
}

// On a phone, what stands before the findings moves behind them until they begin in sight.
// The notes, which may qualify them, go last.
function liftFindings() {
  const ROOM = 200, findings = document.querySelector("main > .to-fix");
  if (!matchMedia("(max-width: 760px)").matches) return;
  for (const selector of [".spent", ".summary", ".note"])
    if (findings.getBoundingClientRect().top + scrollY > innerHeight - ROOM)
      findings.after(...document.querySelectorAll(`main > ${selector}`));
}
