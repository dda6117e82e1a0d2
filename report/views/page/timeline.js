// A timeline that zooms, and whose items can be picked.

const MOST_LANES = 24, SHORTEST_SPAN = 20;
const TIMELINE_HELP = "Drag or pinch to zoom, and click or tap to pick. Keys: arrows pick, " +
  "+ and - zoom, Shift and arrows move, 0 resets, Enter opens the stack.";

class Timeline {
  // Times are shown as counted from `origin`.
  constructor(parent, name, stretch, origin) {
    Object.assign(this, { stretch, origin, from: stretch.from, to: stretch.to, rows: [] });
    this.root = add(parent, "div", { class: "timeline panel" });
    this.tools = add(this.root, "div", { class: "buttons" });
    const tool = (text, label, action) =>
      addButton(this.tools, text, action, { "aria-label": label });
    tool("+", "Zoom in", () => this.zoom(0.5));
    tool("−", "Zoom out", () => this.zoom(2));
    tool("←", "Earlier", () => this.pan(-0.5));
    tool("→", "Later", () => this.pan(0.5));
    tool("Reset", "Reset", () => this.show(stretch.from, stretch.to));
    this.extent = add(this.tools, "span", { class: "extent" });
    this.plot = add(this.root, "div", { class: "plot", tabindex: 0, role: "application",
                                        "aria-label": `${name}. ${TIMELINE_HELP}` });
    this.axis = add(this.plot, "div", { class: "axis" });
    this.lanes = add(this.plot, "div");
    this.band = add(this.plot, "div", { class: "band" });
    this.cursor = add(this.plot, "div", { class: "cursor" });
    this.readout = add(this.root, "div", { class: "readout", "aria-live": "polite" });
    this.legend = add(this.root, "div", { class: "legend" });
    this.connect();
    new ResizeObserver(() => this.draw()).observe(this.plot);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.draw());
  }

  // With too many, the emptiest go.
  setLanes(all) {
    const filled = new Map(all.map((lane) => [
      lane, lane.items.reduce((sum, item) => sum + item.end - item.start, 0)]));
    const fullest = [...all].sort((a, b) => filled.get(b) - filled.get(a));
    const kept = new Set(fullest.slice(0, MOST_LANES));
    this.lanes.replaceChildren();
    this.rows = all.filter((lane) => kept.has(lane)).map((lane) => {
      const node = add(this.lanes, "div", { class: `lane ${lane.type}` });
      add(node, "div", {}, lane.note ? `${lane.name}, ${lane.note}` : lane.name);
      return { lane, node, canvas: add(node, "canvas") };
    });
    this.legend.replaceChildren();
    for (const [kind, words] of Object.entries(KIND_WORDS))
      if (this.rows.some((row) => row.lane.kinds.has(kind)))
        add(this.legend, "span", { "data-kind": kind }, words);
    if (all.length > kept.size)
      add(this.legend, "em", {}, `${all.length - kept.size} quieter lanes are left out.`);
    this.select(null);
    this.draw();
  }

  get span() { return this.to - this.from; }
  timeAt(place) { return this.from + place * this.span; }

  show(from, to) {
    const whole = this.stretch;
    const span = Math.min(Math.max(to - from, SHORTEST_SPAN), whole.to - whole.from);
    this.from = clamp((from + to - span) / 2, whole.from, whole.to - span);
    this.to = this.from + span;
    this.draw();
  }

  // About a place; without one, about the picked item if that is in sight.
  zoom(factor, place) {
    const item = this.picked?.item, middle = item && (item.start + item.end) / 2;
    const at = place !== undefined ? this.timeAt(place)
      : middle >= this.from && middle <= this.to ? middle : this.timeAt(0.5);
    if (factor >= 1 || this.span > SHORTEST_SPAN)
      this.show(at - (at - this.from) * factor, at + (this.to - at) * factor);
  }

  pan(part) { this.show(this.timeAt(part), this.timeAt(1 + part)); }

  draw() {
    if (!this.plot.clientWidth) return;
    const exact = (at) => exactTime(at - this.origin, this.span / 100, this.to - this.origin);
    Object.assign(this.plot.dataset, { from: this.from, to: this.to });
    this.extent.textContent = `${exact(this.from)} to ${exact(this.to)}`;
    drawAxis(this.axis, this.from - this.origin, this.to - this.origin);
    for (const { canvas, lane } of this.rows) drawLane(canvas, lane, this.from, this.to);
    this.drawCursor();
  }

  drawCursor() {
    const { row, item } = this.picked ?? {};
    this.cursor.hidden = !item || item.end < this.from || item.start > this.to;
    if (this.cursor.hidden) return;
    const x = (at) => clamp((at - this.from) / this.span, 0, 1) * this.plot.clientWidth;
    Object.assign(this.cursor.style, {
      left: `${x(item.start)}px`, width: `${x(item.end) - x(item.start)}px`,
      top: `${row.canvas.offsetTop}px`, height: `${row.canvas.offsetHeight}px`,
    });
  }

  find(place, y, reach) {
    const row = this.rows.find(({ node }) => y <= node.getBoundingClientRect().bottom);
    const item = row && itemNear(row.lane, this.timeAt(place), reach * this.span);
    return item ? { row, item } : null;
  }

  tell(found) {
    this.readout.replaceChildren();
    if (!found) return add(this.readout, "p", { class: "aside" }, TIMELINE_HELP);
    const { title, detail, stack } = found.row.lane.describe(found.item);
    const start = exactTime(found.item.start - this.origin, this.span / 1000);
    const words = [`from ${start}`, ...detail].filter(Boolean).join(", ");
    const text = add(this.readout, "p");
    add(text, "b", {}, title);
    add(text, "span", {}, ` ${words}`);
    addButton(this.readout, stack ? "Stack" : "More", () =>
      openDialog(title, [[found.row.lane.name, words]], stackLines(stack)));
  }

  select(found) {
    this.picked = found;
    this.tell(found);
    this.drawCursor();
  }

  // Moves the pick along its lane or to another, and keeps it in sight.
  move(along, across) {
    const now = this.picked, at = now ? Math.max(now.item.start, this.from) : this.from;
    const place = now ? this.rows.indexOf(now.row) + across : 0;
    const row = this.rows[clamp(place, 0, this.rows.length - 1)];
    const { items, isDense } = row.lane;
    const stride = isDense ? Math.ceil(this.span / 50 / (items[0].end - items[0].start)) : 1;
    const index = row === now?.row ? items.indexOf(now.item) + along * stride
                                   : lastBefore(items, at);
    const item = items[clamp(index, 0, items.length - 1)];
    if (item.end < this.from || item.start > this.to)
      this.show(item.start - this.span / 2, item.start + this.span / 2);
    this.select({ row, item });
  }

  connect() {
    const reset = () => this.show(this.stretch.from, this.stretch.to);
    connectGestures(this.plot, {
      reset,
      zoom: (factor, place) => this.zoom(factor, place),
      pan: (part) => this.pan(part),
      show: (a, b) => this.show(this.timeAt(Math.min(a, b)), this.timeAt(Math.max(a, b))),
      mark: (a, b) => Object.assign(this.band.style, { left: `${Math.min(a, b) * 100}%`,
                                                       width: `${Math.abs(a - b) * 100}%` }),
      pick: (place, y, reach) => this.select(this.find(place, y, reach)),
      hover: (place, y) => this.tell(this.find(place, y, 0.003) ?? this.picked),
      leave: () => this.tell(this.picked),
    });
    this.plot.onkeydown = (event) => {
      const sideways = (way) => () => (event.shiftKey ? this.pan(way / 4) : this.move(way, 0));
      const action = {
        ArrowLeft: sideways(-1), ArrowRight: sideways(1),
        ArrowUp: () => this.move(0, -1), ArrowDown: () => this.move(0, 1),
        "+": () => this.zoom(0.5), "=": () => this.zoom(0.5), "-": () => this.zoom(2), 0: reset,
        Enter: () => this.readout.querySelector("button")?.click(),
      }[event.key];
      if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      action();
    };
  }
}
