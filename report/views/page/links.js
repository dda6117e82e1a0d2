// Links within the page. What one leads to is unfolded first.

function reveal(target) {
  for (let node = target; node; node = node.parentElement.closest("details")) node.open = true;
  target.querySelector("summary").focus({ preventScroll: true });
  target.scrollIntoView();
}

// In a long kernel, the slowest line may lie far below the first.
function revealKernel(kernel) {
  const width = (row) => parseFloat(row.querySelector("i").style.width);
  const [slowest] = [...kernel.querySelectorAll(".slow")].sort((a, b) => width(b) - width(a));
  reveal(kernel);
  if (slowest?.getBoundingClientRect().bottom > innerHeight)
    slowest.scrollIntoView({ block: "center" });
}

// A job's finding may be of a process that the page has no room for.
for (const link of document.querySelectorAll(".to-source")) {
  const kernel = document.getElementById(link.dataset.kernel);
  if (!kernel) link.remove();
  link.onclick = () => revealKernel(kernel);
}

// To a process's report, or to the command that makes it if the page has no room for it.
function rankLink(text) {
  const name = text.toLowerCase(), link = document.createElement("button");
  Object.assign(link, { className: "to-rank", textContent: text });
  link.onclick = (event) => {
    const named = (more) => document.querySelector(`.process[data-name="${name}"]${more}`);
    const report = named("[data-works]") ?? named("");
    event.stopPropagation();
    if (report) reveal(report);
    else openDialog(`cuprof report --${name} --format html`,
                    [["This page has no room for it", `The command gives ${name} a page.`]], []);
  };
  return link;
}

function linkRanks(part) {
  const NAME = /\b((?:[Rr]ank|pid) \d+)\b/;
  const walker = document.createTreeWalker(part, NodeFilter.SHOW_TEXT), nodes = [];
  while (walker.nextNode()) nodes.push(walker.currentNode);
  for (const node of nodes) {
    const parent = node.parentElement;
    if (!NAME.test(node.data) || parent.closest(".process, main") !== part ||
        parent.closest("h1, summary, button, pre, code, nav, .plot, .flames")) continue;
    const linked = document.createElement("span");
    linked.append(...node.data.split(NAME).map((text, i) => (i % 2 ? rankLink(text) : text)));
    node.replaceWith(linked);
    // A table's row is one stop for Tab, and the map has the same links.
    if (parent.closest("td")) for (const link of linked.children) link.tabIndex = -1;
  }
}
