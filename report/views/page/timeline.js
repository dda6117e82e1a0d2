// A timeline that zooms, and whose items can be picked.

const MOST_LANES = 24, SHORTEST_SPAN = 20;
const TIMELINE_HELP = "Drag or pinch to zoom, and click or tap to pick. Keys: arrows pick, " +
  "P picks the peak or the longest, Escape clears, + and - zoom, Shift and arrows move, " +
  "0 resets, Enter opens the stack.";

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
      addName(add(node, "div"), lane.note ? `${lane.name}, ${lane.note}` : lane.name);
      const mark = lane.peak && add(node, "i", { class: "peak", title: "The peak" });
      return { lane, node, mark, canvas: add(node, "canvas") };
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
    if (this.picked) this.tell((this.picked = { ...this.picked, note: null }));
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
    for (const row of this.rows) {
      row.pixels = paintLane(row.canvas, row.lane, this.from, this.to);
      if (row.mark) this.placeMark(row.mark, row.lane.peak);
    }
    this.drawCursor();
  }

  isInSight(item) { return item.end >= this.from && item.start <= this.to; }

  // The middle of the part that is in sight.
  placeOf({ start, end }) {
    return ((Math.max(start, this.from) + Math.min(end, this.to)) / 2 - this.from) / this.span;
  }

  placeMark(mark, item) {
    mark.hidden = !this.isInSight(item);
    mark.style.left = `${this.placeOf(item) * 100}%`;
  }

  drawCursor() {
    const { row, item } = this.picked ?? {};
    this.cursor.hidden = !item || !this.isInSight(item);
    if (this.cursor.hidden) return;
    const x = (at) => clamp((at - this.from) / this.span, 0, 1) * this.plot.clientWidth;
    const { top, height } = row.canvas.getBoundingClientRect();
    Object.assign(this.cursor.style, {
      left: `${x(item.start)}px`, width: `${x(item.end) - x(item.start)}px`,
      top: `${top - this.plot.getBoundingClientRect().top}px`, height: `${height - TICK_STRIP}px`,
    });
  }

  // What the pixel at a place draws, or else the nearest within `reach` that draws anything.
  findIn(row, place, reach) {
    const { pixels } = row, ROUNDING = 1e-6;
    const x = clamp(Math.floor(place * pixels.length + ROUNDING), 0, pixels.length - 1);
    for (let distance = 0; distance <= reach * pixels.length; distance++) {
      const pixel = pixels[x - distance] ?? pixels[x + distance];
      if (pixel) return { row, item: pixel.item, note: distance ? null : pixel.note };
    }
    return null;
  }

  find(place, y, reach) {
    const row = this.rows.find(({ node }) => y <= node.getBoundingClientRect().bottom);
    return row ? this.findIn(row, place, reach) : null;
  }

  tell(found) {
    this.readout.replaceChildren();
    if (!found) return add(this.readout, "p", { class: "aside" }, TIMELINE_HELP);
    const { title, detail, stack, name } = found.row.lane.describe(found.item);
    const start = exactTime(found.item.start - this.origin, this.span / 1000);
    const words = [`from ${start}`, ...detail].filter(Boolean).join(", ");
    fillReadout(this.readout, title, words, found.note);
    addButton(this.readout, stack ? "Stack" : "More", () =>
      openDialog(title, [[found.row.lane.name, words]], stackLines(stack), { name }));
  }

  select(found) {
    this.picked = found;
    this.tell(found);
    this.drawCursor();
  }

  // Picks it, and brings it into sight.
  reveal(found) {
    const { item, row } = found;
    if (!this.isInSight(item)) this.show(item.start - this.span / 2, item.start + this.span / 2);
    this.select(found);
    row.node.scrollIntoView({ block: "nearest" });
  }

  // Moves the pick along its lane or to another. In a dense lane a step is a fiftieth of the width.
  move(along, across) {
    const now = this.picked, at = now ? Math.max(now.item.start, this.from) : this.from;
    const place = now ? this.rows.indexOf(now.row) + across : 0;
    const row = this.rows[clamp(place, 0, this.rows.length - 1)], { items, isDense } = row.lane;
    let index = lastBefore(items, at);
    if (row === now?.row && isDense) {
      const far = lastBefore(items, at + (along * this.span) / 50);
      index = far === index ? index + along : far;
    } else if (row === now?.row) {
      index = items.indexOf(now.item) + along;
    }
    this.reveal({ row, item: items[clamp(index, 0, items.length - 1)] });
  }

  // In the picked lane, or else in the first that has a peak.
  pickLargest() {
    const row = this.picked?.row ?? this.rows.find(({ lane }) => lane.peak) ?? this.rows[0];
    const item = largest(row.lane.items.filter((each) => this.isInSight(each)), row.lane.size);
    if (item) this.reveal({ row, item });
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
        p: () => this.pickLargest(), P: () => this.pickLargest(), Escape: () => this.select(null),
        Enter: () => this.readout.querySelector("button")?.click(),
      }[event.key];
      if (!action || hasModifier(event)) return;
      event.preventDefault();
      action();
    };
  }
}
