// A job's pictures: one step of several ranks on one axis, and a map of all ranks against time.

const MAP_ROWS = 20, MAP_COLUMNS = 96;
const sumOf = (values) => values.reduce((sum, value) => sum + value, 0);

// The first thread's lane is filled only while no GPU works, so it fits above the GPU's.
function stepLane({ name, run: { lanes } }) {
  const gpu = lanes.find(({ shares }) => shares.gpu ?? shares.copy);
  const host = lanes.find(({ shares }) => !(shares.gpu ?? shares.copy));
  const isBusy = (index) => sumOf(Object.values(gpu?.shares ?? {}).map((all) => all[index])) >= 500;
  const examples = lanes[0].examples.map((_, i) => (isBusy(i) || !host ? gpu : host).examples[i]);
  const waits = host?.shares["rank-wait"];
  return {
    name: waits ? `${name}, waits for ${share(sumOf(waits) / waits.length / 1000)} of it` : name,
    lane: { name: 0, shares: { ...gpu?.shares, ...host?.shares }, examples },
  };
}

function drawSameStep(parent, data) {
  const [{ name: leader, run: { from, to, width } }] = data.ranks;
  const stretch = { from: 0, to: to - from, width }, labels = labelsOf(data);
  const lanes = data.ranks.filter(({ run }) => run.lanes.length)
    .sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true })).map(stepLane)
    .map(({ name, lane }) => ({ ...lanesOf({ ...stretch, lanes: [lane] }, labels)[0], name }));
  const { root } = addTimeline(parent, `The same step in ${lanes.length} ranks`, stretch, lanes);
  root.dataset.shows = "ranks";
  addAside(parent,
    `The typical step of ${leader}, and what the others did meanwhile.`,
    data.trustsClocks && "The hosts' clocks line them up, and may differ.",
    "A call's waiting is the time by which it outlasts the usual transfer.",
    data.ranks.some((rank) => rank.isIncomplete) && "Records are missing.");
}

// Of the ranks whose loops reach each column, the mean share that is busy. NaN if none does.
function meanStrip(ranks, longest) {
  return Array.from({ length: MAP_COLUMNS }, (_, x) => {
    const at = ((x + 0.5) / MAP_COLUMNS) * longest;
    const letters = ranks.map(({ loop, strip }) => strip[Math.floor((at / loop) * strip.length)])
      .filter((letter) => letter >= "a");
    return sumOf(letters.map((letter) => parseInt(letter, 36) - 10)) / 25 / letters.length;
  });
}

function drawStrip(canvas, shares) {
  const context = canvas.getContext("2d"), style = getComputedStyle(canvas);
  const fill = (kind, x, height) => {
    context.fillStyle = style.getPropertyValue(`--${kind}`);
    context.fillRect(x, canvas.height - height, 1, height);
  };
  shares.forEach((part, x) => {
    if (Number.isNaN(part)) fill("outside", x, 2);
    else fill("gpu", x, canvas.height * part);
  });
}

class RankMap {
  constructor(parent, { ranks, stride }) {
    this.ranks = ranks.map(([name, loop, strip, busy, exchange, reason]) => (
      { name, loop, strip, busy, exchange, reason: word(reason) }));
    const most = (key) => this.ranks.reduce((high, rank) => Math.max(high, rank[key]), 0);
    Object.assign(this, { longest: most("loop"), mostExchange: most("exchange") });
    add(parent, "h2", {}, "Every rank against time");
    this.root = add(parent, "div", { class: "rank-map panel" });
    this.show(this.ranks);
    addAside(parent,
      "A strip's height is the share of sampled moments at which the GPU was busy, from the start",
      "of that rank's main loop. A grey line is time after its end, or with no sample.",
      this.mostExchange && "The rank that spends least in MPI or NCCL is the last to come.",
      ranks.length > MAP_ROWS && "A row of several ranks is their mean; press it to see them.",
      stride > 1 && `The page has room for one rank in ${stride}.`);
  }

  addRow(ranks) {
    const [first] = ranks, row = add(this.root, "div", { class: "map-row" }), who = add(row, "div");
    const mean = (key) => sumOf(ranks.map((rank) => rank[key])) / ranks.length;
    if (ranks.length > 1) {
      addButton(who, `${first.name} to ${ranks.at(-1).name.split(" ")[1]}`, () => {
        this.show(ranks);
        this.root.querySelector("button").focus();
      }, { class: "band-of-ranks" });
    } else {
      who.append(rankLink(first.name));
      if (first.reason) add(who, "small", {}, first.reason);
    }
    const canvas = add(row, "canvas", { width: MAP_COLUMNS, height: 25 });
    drawStrip(canvas, meanStrip(ranks, this.longest));
    add(row, "span", { class: "figure" },
        ranks.some((rank) => rank.busy === null) ? "-" : share(mean("busy") / 1e4));
    if (!this.mostExchange) return;
    const exchange = add(row, "div", { class: "exchange" }, time(mean("exchange")));
    add(add(exchange, "div", { class: "bar" }), "i", {
      "data-kind": "communication", style: `width:${(100 * mean("exchange")) / this.mostExchange}%`,
    });
  }

  // Those that the report singles out keep rows of their own, lest a mean should hide them.
  show(ranks) {
    const size = ranks.length > MAP_ROWS ? tickStep(ranks.length, MAP_ROWS) : 1;
    this.root.replaceChildren();
    const head = add(this.root, "div", { class: "map-row aside" }), corner = add(head, "div");
    if (ranks !== this.ranks) addButton(corner, "All ranks", () => this.show(this.ranks));
    const axis = add(head, "div", { class: "ends" });
    for (const at of [0, this.longest]) add(axis, "span", {}, time(at));
    add(head, "span", { class: "figure" }, "busy");
    if (this.mostExchange) add(head, "span", {}, "in MPI or NCCL");
    if (size > 1) ranks.filter((rank) => rank.reason).forEach((rank) => this.addRow([rank]));
    for (let i = 0; i < ranks.length; i += size) this.addRow(ranks.slice(i, i + size));
  }
}

function drawJob(parent) {
  if (DATA.sameStep) drawSameStep(parent, DATA.sameStep);
  if (DATA.rankMap) new RankMap(parent, DATA.rankMap);
}
