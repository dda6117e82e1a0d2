// The three kinds of lane in a timeline. Each has items with a start and an end, in time order,
// and can draw and describe them. What is narrower than a pixel is drawn as the share of the pixel
// that it fills, so that a GPU with many brief kernels does not look busy.

const KIND_WORDS = {
  gpu: "kernels", copy: "copies", host: "host work", blocked: "blocked", "cuda-call": "CUDA calls",
  communication: "communication", "rank-wait": "waiting for other ranks",
  use: "unit in use", unread: "no reading",
  startup: "set-up", cuprof: "cuprof", unexplained: "not sampled", outside: "left out",
  range: "NVTX",
};

// The index of the last item that starts at or before `at`, or -1.
function lastBefore(items, at) {
  let low = 0, high = items.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (items[middle].start <= at) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

// The shortest item under `at`, or else the nearest within `reach`.
function itemNear(lane, at, reach) {
  let best = null, least = reach;
  for (const item of lane.items) {
    if (item.start > at + reach) break;
    const distance = Math.max(item.start - at, at - item.end, 0);
    if (distance <= least) [best, least] = [item, distance];
  }
  return best;
}

// Adds up, for each pixel and kind, how much of the pixel is filled.
function pixelShares(pen) {
  const byKind = new Map();
  return {
    add(kind, left, right, part) {
      if (!byKind.has(kind)) byKind.set(kind, new Float32Array(pen.width));
      const shares = byKind.get(kind);
      for (let x = Math.max(0, Math.floor(left)); x < Math.min(right, pen.width); x++)
        shares[x] += part * (Math.min(right, x + 1) - Math.max(left, x));
    },
    // Steps that are a few pixels apart would beat against the pixels, in waves that are not there.
    smooth() {
      const WEIGHTS = [1, 3, 4, 3, 1];
      for (const [kind, shares] of byKind)
        byKind.set(kind, shares.map((_, x) => WEIGHTS.reduce(
          (sum, weight, i) => sum + weight * shares[clamp(x + i - 2, 0, pen.width - 1)], 0) / 12));
    },
    draw(leastHeight) {
      const heights = new Float32Array(pen.width);
      for (const kind of Object.keys(KIND_WORDS)) {
        pen.context.fillStyle = pen.colour(kind);
        byKind.get(kind)?.forEach((part, x) => {
          if (!part) return;
          const height = Math.max(part * pen.height, leastHeight);
          heights[x] += height;
          pen.context.fillRect(x, pen.height - heights[x], 1, height);
        });
      }
    },
  };
}

function drawName(pen, name, left, right) {
  const { context, scale } = pen, letters = Math.floor((right - left) / scale / 7.3) - 1;
  if (letters < 4) return;
  context.fillStyle = "#000";
  context.fillText(name.length > letters ? `${name.slice(0, letters - 1)}…` : name,
                   left + 4 * scale, pen.height / 2 + scale);
}

function sliceLane({ slices }, labels, stretch) {
  const items = [];
  for (let i = 0; i < slices.length; i += 3) {
    const [start, length, label] = slices.slice(i, i + 3);
    const end = length === null ? stretch.to : start + length;
    if (end >= stretch.from && start < stretch.to)
      items.push({ start, end, length, label: labels[label] });
  }
  items.sort((a, b) => a.start - b.start || b.end - a.end);
  return {
    type: "slices", items,
    kinds: new Set(items.map((item) => item.label.kind)),
    draw(pen) {
      const narrow = pixelShares(pen), wide = [];
      for (const item of items) {
        const left = Math.max(0, pen.x(item.start)), right = Math.min(pen.width, pen.x(item.end));
        if (right - left >= 4 * pen.scale) wide.push([item.label, left, right]);
        else if (right >= left) narrow.add(item.label.kind, left, Math.max(right, left + 1e-3), 1);
      }
      for (const [label, left, right] of wide) {
        const x = Math.round(left), width = Math.round(right) - x;
        pen.context.clearRect(x, 0, width, pen.height);
        pen.context.fillStyle = pen.colour(label.kind);
        pen.context.fillRect(x, 0, width - 1, pen.height);
        drawName(pen, label.name, left, right);
      }
      narrow.draw(3 * pen.scale);
    },
    describe: ({ label, length }) => ({
      title: label.name, stack: label.stack,
      detail: [length === null ? "never ended" : time(length), label.detail],
    }),
  };
}

function columnLane({ shares, examples }, labels, { from, to, width }) {
  const kinds = Object.keys(shares);
  const items = examples.map((label, index) => ({
    start: from + index * width, end: Math.min(to, from + (index + 1) * width), index,
    label: labels[label],
  }));
  return {
    type: "columns", items, isDense: true, kinds: new Set(kinds),
    draw(pen) {
      const pixels = pixelShares(pen);
      for (const kind of kinds)
        for (const { start, end, index } of items)
          if (shares[kind][index])
            pixels.add(kind, pen.x(start), pen.x(end), shares[kind][index] / 1000);
      if (pen.x(width) - pen.x(0) < 1) pixels.smooth();
      pixels.draw(0);
    },
    describe: ({ start, end, index, label }) => ({
      title: kinds.filter((kind) => shares[kind][index])
        .map((kind) => `${KIND_WORDS[kind]} ${share(shares[kind][index] / 1000)}`)
        .join(", ") || "nothing",
      detail: [`of ${time(end - start)}`, label && label.kind !== "unexplained" &&
               label.kind !== "outside" && `such as ${label.name}`],
      stack: label?.stack,
    }),
  };
}

// `isHighest` says that a level is the most that was live in its stretch.
function levelLane({ levels, isHighest }, stretch) {
  const items = [];
  for (let i = 0; i < levels.length; i += 2) {
    const start = Math.max(stretch.from, levels[i]);
    const end = Math.min(stretch.to, levels[i + 2] ?? stretch.to);
    if (end >= start) items.push({ start, end, level: levels[i + 1] });
  }
  const peak = items.reduce((most, item) => Math.max(most, item.level), 0);
  const least = items.reduce((low, item) => Math.min(low, item.level), peak);
  const hasFloor = !isHighest && items[0]?.start === stretch.from && bytes(least) !== bytes(peak);
  return {
    type: "levels", items: peak ? items : [], kinds: new Set(),
    note: `${hasFloor ? bytes(least) : "up"} to ${bytes(peak)}`,
    draw(pen) {
      pen.context.fillStyle = pen.colour("memory");
      for (const { start, end, level } of items) {
        const left = Math.max(0, Math.floor(pen.x(start))), height = (level / peak) * pen.height;
        const right = Math.min(pen.width, Math.ceil(pen.x(end)));
        if (right >= left)
          pen.context.fillRect(left, pen.height - height, Math.max(1, right - left), height);
      }
    },
    describe: ({ level }) => ({
      title: `${isHighest ? "up to " : ""}${bytes(level)} live`, detail: [],
    }),
  };
}

function lanesOf(stretch, labels) {
  return stretch.lanes.map((lane) => ({
    name: word(lane.name),
    ...(lane.levels ? levelLane(lane, stretch)
                    : (lane.shares ? columnLane : sliceLane)(lane, labels, stretch)),
  })).filter((lane) => lane.items.length);
}

function drawLane(canvas, lane, from, to) {
  const scale = devicePixelRatio, context = canvas.getContext("2d");
  const width = (canvas.width = Math.round(canvas.clientWidth * scale));
  const height = (canvas.height = Math.round(canvas.clientHeight * scale));
  const style = getComputedStyle(canvas);
  const colours = Object.fromEntries([...lane.kinds, "memory"].map(
    (kind) => [kind, style.getPropertyValue(`--${kind}`)]));
  context.font = `${12 * scale}px ${style.fontFamily}`;
  context.textBaseline = "middle";
  lane.draw({ context, scale, width, height, colour: (kind) => colours[kind],
              x: (at) => ((at - from) / (to - from)) * width });
}
