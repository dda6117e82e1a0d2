// Names from the trace reach the page only through textContent and attributes, never as markup.
"use strict";

function add(parent, tag, attributes = {}, text = "") {
  const inChart = tag === "svg" || parent instanceof SVGElement;
  const node = inChart ? document.createElementNS("http://www.w3.org/2000/svg", tag)
                       : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return parent.appendChild(node);
}

function withUnit(value, step, units, digits = 3) {
  let unit = 0;
  for (; value >= step && unit < units.length - 1; unit++) value /= step;
  return `${Number(value.toPrecision(digits))} ${units[unit]}`;
}
const bytes = (value) => withUnit(value, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
const time = (value, digits) => withUnit(value, 1000, ["ns", "us", "ms", "s"], digits);

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const isNumber = heading.classList.contains("number");
  const before = heading.getAttribute("aria-sort");
  const descending = before ? before === "ascending" : isNumber;
  const cell = (row) => row.cells[heading.cellIndex];
  const compare = isNumber ? (a, b) => cell(a).dataset.value - cell(b).dataset.value
                           : (a, b) => cell(a).textContent.localeCompare(cell(b).textContent);
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
  for (const row of [...body.rows].sort((a, b) => (descending ? -1 : 1) * compare(a, b)))
    body.appendChild(row);
}

function drawChart(parent, { step, live }) {
  if (!live.some((value) => value > 0)) return;
  const width = 1060, height = 200, left = 70, top = 10, bottom = 176, span = width - left;
  add(parent, "h2", {}, "Live device and managed memory");
  const svg = add(parent, "svg", { viewBox: `0 0 ${width} ${height}`, role: "img" });
  const hint = "Drag to zoom in; double-click to zoom out.";
  const readout = add(parent, "p", { class: "footnote" }, hint);
  let from = 0, to = live.length, anchor = null, selection;
  const xOf = (index) => left + ((index - from) / (to - from)) * span;
  const indexAt = (event) => {
    const box = svg.getBoundingClientRect();
    const share = (((event.clientX - box.left) * width) / box.width - left) / span;
    return Math.min(to - 1, Math.max(from, from + Math.floor(share * (to - from))));
  };

  function draw() {
    const shown = live.slice(from, to);
    const highest = shown.reduce((a, b) => Math.max(a, b), 1);
    const yOf = (value) => bottom - (value / highest) * (bottom - top);
    svg.replaceChildren();
    svg.dataset.from = from * step;
    svg.dataset.to = to * step;
    for (let i = 0; i <= 4; i++) {
      const y = yOf((highest * i) / 4), index = from + ((to - from) * i) / 4;
      const align = i === 0 ? "start" : i === 4 ? "end" : "middle";
      add(svg, "line", { class: "grid", x1: left, x2: width, y1: y, y2: y });
      add(svg, "text", { x: left - 6, y: y + 4, "text-anchor": "end" }, bytes((highest * i) / 4));
      add(svg, "text", { x: xOf(index), y: height - 6, "text-anchor": align }, time(index * step, 4));
    }
    const steps = shown.map((value, i) => `V${yOf(value)}H${xOf(from + i + 1)}`).join("");
    add(svg, "path", { class: "area", d: `M${left},${bottom}${steps}V${bottom}Z` });
    selection = add(svg, "rect", { class: "selection", y: top, height: bottom - top, width: 0 });
  }

  svg.onpointerdown = (event) => { anchor = indexAt(event); };
  svg.onpointermove = (event) => {
    const index = indexAt(event);
    readout.textContent = `${bytes(live[index])} at ${time(index * step, 4)}. ${hint}`;
    if (anchor === null) return;
    selection.setAttribute("x", xOf(Math.min(anchor, index)));
    selection.setAttribute("width", Math.abs(xOf(index) - xOf(anchor)));
  };
  svg.onpointerup = svg.onpointerleave = (event) => {
    const index = indexAt(event), start = anchor;
    anchor = null;
    if (start === null || Math.abs(index - start) < 2) return selection.setAttribute("width", 0);
    [from, to] = [Math.min(start, index), Math.max(start, index) + 1];
    draw();
  };
  svg.ondblclick = () => { [from, to] = [0, live.length]; draw(); };
  draw();
}

function buildTree(stacks) {
  const root = { name: "all", weight: 0, children: new Map() };
  for (const [weight, ...frames] of stacks) {
    let node = root;
    root.weight += weight;
    for (const name of frames) {
      if (!node.children.has(name))
        node.children.set(name, { name, weight: 0, children: new Map(), parent: node });
      node = node.children.get(name);
      node.weight += weight;
    }
  }
  return root;
}

function drawFlames(parent, flames) {
  const kinds = [
    ["gpu-time", "Kernel time", time],
    ["bytes", "Bytes allocated", bytes],
    ["count", "Allocations", (value) => value.toLocaleString("en")],
    ["migration", "Bytes migrated", bytes],
  ].filter(([key]) => flames[key].length);
  if (!kinds.length) return;
  add(parent, "h2", {}, "Flame graph");
  const buttons = add(parent, "div"), graph = add(parent, "div", { class: "flame" });
  add(parent, "p", { class: "footnote" }, "Click a frame to zoom in, and a frame above it to zoom out.");

  function draw(focus, format) {
    let deepest = 0;
    const box = (node, depth, x, share) => {
      const label = `${node.name} (${format(node.weight)})`;
      const hue = [...node.name].reduce((sum, c) => (sum * 31 + c.charCodeAt(0)) % 45, 0);
      const frame = add(graph, "div", { title: label, "data-weight": node.weight }, label);
      Object.assign(frame.style, { left: `${x * 100}%`, width: `${share * 100}%`,
                                   top: `${depth * 22}px`, background: `hsl(${hue + 10} 85% 72%)` });
      frame.onclick = () => draw(node, format);
      deepest = Math.max(deepest, depth);
    };
    const descend = (node, depth, x) => {
      if (node.weight / focus.weight < 0.002) return;
      box(node, depth, x, node.weight / focus.weight);
      for (const child of [...node.children.values()].sort((a, b) => b.weight - a.weight)) {
        descend(child, depth + 1, x);
        x += child.weight / focus.weight;
      }
    };
    const above = [];
    for (let node = focus.parent; node; node = node.parent) above.unshift(node);
    graph.replaceChildren();
    above.forEach((node, depth) => box(node, depth, 0, 1));
    descend(focus, above.length, 0);
    graph.style.height = `${(deepest + 1) * 22}px`;
  }

  for (const [key, title, format] of kinds) {
    const button = add(buttons, "button", { "data-kind": key }, title);
    button.onclick = () => {
      for (const other of buttons.children) other.setAttribute("aria-pressed", other === button);
      draw(buildTree(flames[key]), format);
    };
  }
  buttons.firstChild.click();
}

for (const heading of document.querySelectorAll("th")) {
  heading.onclick = () => sortBy(heading);
  heading.onkeydown = (event) => { if (event.key === "Enter") sortBy(heading); };
}
for (const figures of document.querySelectorAll(".figures")) {
  const data = JSON.parse(figures.firstChild.textContent);
  drawChart(figures, data);
  drawFlames(figures, data.flames);
}
