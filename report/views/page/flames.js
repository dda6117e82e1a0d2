// The flame graph. A frame that is too narrow to hit can be reached with the arrow keys, or from
// the list of what the chosen frame calls.

const CUDA_ONLY = "From CUDA only: tensors that a framework serves from its cache are left out.";
const WEIGHTS = [
  ["idle-time", "GPU idle time", time, "Samples divide idle time among lines."],
  ["gpu-time", "Kernel time", time, "A kernel's time is shared among its sampled launches."],
  ["bytes", "Bytes allocated", bytes, CUDA_ONLY],
  ["count", "Allocations", count, CUDA_ONLY],
  ["tensor-bytes", "Tensor bytes", bytes, "All tensors that a line made, whatever called it."],
  ["migration", "Bytes migrated", bytes],
];
const ROLES = ["users", "library", "leaf"], LISTED_CALLEES = 8;
const FLAME_HELP = "Click or tap a frame to zoom to it. Keys: arrows move, Escape resets, " +
  "Enter opens the stack.";

// `nodes` has a depth, a name, a role, a weight and a kernel's full name for each, parents first.
function buildTree(nodes, showsLibraries) {
  const path = [];
  for (let i = 0; i < nodes.length; i += 5) {
    const [depth, name, role, weight, fullName] = nodes.slice(i, i + 5), parent = path[depth - 1];
    if (ROLES[role] === "library" && !showsLibraries) {
      path[depth] = parent;
      continue;
    }
    const node = parent?.byName.get(name) ??
      { name: word(name), fullName: word(fullName), role: ROLES[role], weight: 0, parent,
        byName: new Map() };
    parent?.byName.set(name, node);
    node.weight += weight;
    path[depth] = node;
  }
  return path[0];
}

const calleesOf = (node) =>
  (node.callees ??= [...node.byName.values()].sort((a, b) => b.weight - a.weight));
const pathTo = (node) => (node ? [...pathTo(node.parent), node] : []);

// The callee of that name. Libraries' frames may have come between since it was chosen.
function calleeNamed(node, name) {
  const queue = [...calleesOf(node)];
  for (const callee of queue) {
    if (callee.name === name) return callee;
    if (callee.role === "library") queue.push(...calleesOf(callee));
  }
  return null;
}

// As far along another tree's path as this tree goes.
function follow(tree, path) {
  let node = tree;
  for (const { name, role } of path.slice(1)) {
    const callee = calleeNamed(node, name);
    if (!callee && role !== "library") break;
    node = callee ?? node;
  }
  return node;
}

class FlameGraph {
  constructor(parent, flames, weights) {
    this.flames = flames;
    const root = add(parent, "div", { class: "flames panel" });
    const tools = add(root, "div", { class: "buttons" });
    const buttons = weights.map((weight) => addButton(tools, weight[1], (event) => {
      pressOnly(event.target, buttons);
      this.weight = weight;
      this.grow();
    }, { "data-weight": weight[0] }));
    addButton(tools, "Reset", () => this.choose(this.tree), { "aria-label": "Reset" });
    const option = add(tools, "label");
    this.libraries = add(option, "input", { type: "checkbox" });
    this.libraries.onchange = () => this.grow();
    option.append(" Libraries' frames");
    this.caveat = add(root, "p", { class: "aside" });
    this.graph = add(root, "div", { class: "flame", tabindex: 0, role: "application",
                                    "aria-label": `Flame graph. ${FLAME_HELP}` });
    this.graph.onkeydown = (event) => this.onKey(event);
    this.readout = add(root, "div", { class: "readout", "aria-live": "polite" });
    this.callees = add(root, "div", { class: "callees choices" });
    const legend = add(root, "div", { class: "legend" });
    ["your code", "libraries", "kernel, call or state"].forEach(
      (words, role) => add(legend, "span", { "data-kind": ROLES[role] }, words));
    add(parent, "p", { class: "aside" }, FLAME_HELP);
    buttons[0].click();
  }

  grow() {
    const [key, , format, caveat] = this.weight;
    this.format = format;
    this.caveat.textContent = caveat ?? "";
    this.tree = buildTree(this.flames[key], this.libraries.checked);
    this.draw(follow(this.tree, pathTo(this.wanted)));
  }

  figures(node) { return `${this.format(node.weight)}, ${share(node.weight / this.tree.weight)}`; }

  addFrame(node, depth, left, part) {
    const label = `${node.name} (${this.figures(node)})`;
    const attributes = { class: node.role, title: label, "data-weight": node.weight };
    const frame = add(this.graph, "div", attributes, part > 0.02 ? label : "");
    frame.style.cssText = `left:${left * 100}%;width:${part * 100}%;--depth:${depth}`;
    frame.onclick = () => this.choose(node);
    if (node === this.chosen) frame.setAttribute("aria-current", true);
    this.depth = Math.max(this.depth, depth);
  }

  addBelow(node, depth, left, zoomed) {
    if (node.weight / zoomed.weight < 0.002) return;
    this.addFrame(node, depth, left, node.weight / zoomed.weight);
    for (const callee of calleesOf(node)) {
      this.addBelow(callee, depth + 1, left, zoomed);
      left += callee.weight / zoomed.weight;
    }
  }

  // The choice outlives a weight that has no such frame.
  choose(node) {
    this.wanted = node;
    this.draw(node);
  }

  draw(node) {
    const above = pathTo(node.parent);
    this.chosen = node;
    this.depth = 0;
    this.graph.replaceChildren();
    above.forEach((each, depth) => this.addFrame(each, depth, 0, 1));
    this.addBelow(node, above.length, 0, node);
    this.graph.style.setProperty("--rows", this.depth + 1);
    fillReadout(this.readout, node.name, this.figures(node));
    if (node.parent) addButton(this.readout, "Stack", () => this.openStack());
    this.listCallees(LISTED_CALLEES);
  }

  listCallees(most) {
    const all = calleesOf(this.chosen), partings = partingsOf(all.map((callee) => callee.name));
    this.callees.replaceChildren();
    for (const callee of all.slice(0, most))
      addChoice(this.callees, callee.name, this.figures(callee), () => {
        this.choose(callee);
        this.graph.focus({ preventScroll: true });
      }, partings.get(callee.name));
    if (all.length > most)
      addButton(this.callees, `Show all ${count(all.length)}`, () => {
        this.listCallees(Infinity);
        this.callees.children[most].focus();
      });
  }

  openStack() {
    const lines = pathTo(this.chosen).slice(1).reverse()
      .map((node) => ({ text: node.name, isUsers: node.role === "users" }));
    openDialog(this.chosen.name, [[this.weight[1], this.figures(this.chosen)]], lines,
               { name: this.chosen.fullName });
  }

  onKey(event) {
    const node = this.chosen, siblings = node.parent ? calleesOf(node.parent) : [node];
    const moves = {
      ArrowUp: node.parent, ArrowDown: calleesOf(node)[0], Home: this.tree, Escape: this.tree,
      ArrowLeft: siblings[siblings.indexOf(node) - 1],
      ArrowRight: siblings[siblings.indexOf(node) + 1],
    };
    if (hasModifier(event)) return;
    if (event.key === "Enter") this.openStack();
    else if (event.key in moves) this.choose(moves[event.key] ?? node);
    else return;
    event.preventDefault();
  }
}

function drawFlames(parent, flames, whose) {
  const weights = WEIGHTS.filter(([key]) => flames[key]);
  if (!weights.length) return;
  add(parent, "h2", {}, `Flame graph${whose}`);
  new FlameGraph(parent, flames, weights);
}
