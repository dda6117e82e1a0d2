// The three kinds of lane in a timeline. Each has items with a start and an end, in time order.
// Its `pixels(view)` says, for each pixel that holds anything, which `shares` of the height each
// kind fills and which `item` speaks for it. Both the picture and the readout come from that.

const KIND_WORDS = {
  gpu: "kernels", copy: "copies", host: "host work", blocked: "blocked", "cuda-call": "CUDA calls",
  communication: "communication", "rank-wait": "waiting for other ranks",
  use: "unit in use", unread: "no reading",
  startup: "set-up", cuprof: "cuprof", unexplained: "not sampled", outside: "left out",
  range: "NVTX",
};

const totalOf = (shares) => Object.values(shares).reduce((sum, part) => sum + part, 0);
const sharesInWords = (shares) => Object.keys(KIND_WORDS).filter((kind) => shares[kind])
  .map((kind) => `${KIND_WORDS[kind]} ${share(shares[kind])}`).join(", ");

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

// Calls `visit` with each pixel that a time touches, and the share of the pixel that it fills.
function eachPixel(view, { start, end }, visit) {
  if (start === end ? start < view.from || start > view.to : end <= view.from || start >= view.to)
    return;
  const left = view.x(start), right = view.x(end);
  let x = clamp(Math.floor(left), 0, view.width - 1);
  do visit(x, Math.max(0, Math.min(right, x + 1) - Math.max(left, x)));
  while (++x < Math.min(right, view.width));
}

// Pieces that do not overlap. Of items that do, the one that began last is on top.
function piecesInSight(items) {
  const pieces = [], open = [];
  let reached = -Infinity;
  const advance = (to) => {
    while (open.length && reached < to) {
      const item = open.at(-1), end = Math.min(item.end, to);
      if (end > reached) pieces.push({ start: reached, end, item });
      if (item.end <= to) open.pop();
      reached = Math.max(reached, end);
    }
    reached = to;
  };
  for (const item of items) {
    if (item.start === item.end) {
      pieces.push({ start: item.start, end: item.end, item });
      continue;
    }
    advance(item.start);
    open.push(item);
  }
  advance(Infinity);
  return pieces;
}

// What is narrower than a pixel counts as the share of it that it fills, so that a GPU with many
// brief kernels does not look busy.
function slicePixels(pieces, view) {
  const pixels = new Array(view.width);
  for (const piece of pieces)
    eachPixel(view, piece, (x, part) => {
      const pixel = (pixels[x] ??= { shares: {}, most: -1 }), { kind } = piece.item.label;
      pixel.shares[kind] = (pixel.shares[kind] ?? 0) + part;
      if (part > pixel.most) Object.assign(pixel, { most: part, item: piece.item });
    });
  pixels.forEach((pixel) => {
    if (pixel.most < 1)
      pixel.note = `This pixel of ${time(view.nsInPixel)}: ${sharesInWords(pixel.shares) || "0%"}`;
  });
  return pixels;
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
  const pieces = piecesInSight(items);
  return {
    type: "slices", items, pieces,
    kinds: new Set(items.map((item) => item.label.kind)),
    pixels: (view) => slicePixels(pieces, view),
    size: (item) => item.end - item.start,
    describe: ({ label, length }) => ({
      title: label.name, stack: label.stack, name: label.fullName,
      detail: [length === null ? "never ended" : time(length), label.detail],
    }),
  };
}

// For columns that are narrower than a pixel. Steps that are a few pixels apart would beat against
// the pixels, in waves that are not there, so each pixel takes in some of its neighbours.
function blendedPixels(columns, view) {
  const WEIGHTS = [1, 3, 4, 3, 1], REACH = 2;
  const pixels = Array.from({ length: view.width }, () => ({ sums: {}, weight: 0, most: 0 }));
  for (const column of columns)
    eachPixel(view, column, (middle, part) => WEIGHTS.forEach((weight, i) => {
      const pixel = pixels[middle + i - REACH];
      if (!pixel || !part) return;
      pixel.weight += weight * part;
      for (const [kind, filled] of Object.entries(column.shares))
        pixel.sums[kind] = (pixel.sums[kind] ?? 0) + weight * part * filled;
      const vote = weight * part * totalOf(column.shares);
      if (vote > pixel.most) Object.assign(pixel, { most: vote, label: column.label });
    }));
  return pixels.map(({ sums, weight, label }, x) => {
    const shares = Object.fromEntries(Object.entries(sums).map(([k, sum]) => [k, sum / weight]));
    const start = view.time(Math.max(0, x - REACH));
    const end = view.time(Math.min(view.width, x + REACH + 1));
    return { shares, item: { start, end, shares, label, isBlend: true } };
  });
}

function columnLane(lane, labels, { from, to, width }) {
  const kinds = Object.keys(lane.shares);
  const items = lane.examples.map((label, i) => ({
    start: from + i * width, end: Math.min(to, from + (i + 1) * width), label: labels[label],
    shares: Object.fromEntries(kinds.filter((kind) => lane.shares[kind][i])
      .map((kind) => [kind, lane.shares[kind][i] / 1000])),
  }));
  const pixelAt = (at) => {
    const item = items[lastBefore(items, at)];
    return { shares: item.shares, item };
  };
  return {
    type: "columns", items, isDense: true, kinds: new Set(kinds),
    pixels: (view) => (width < view.nsInPixel ? blendedPixels(items, view)
      : Array.from({ length: view.width }, (_, x) => pixelAt(view.time(x + 0.5)))),
    size: (item) => totalOf(item.shares),
    describe({ start, end, shares, label, isBlend }) {
      const isNamed = label && label.kind !== "unexplained" && label.kind !== "outside";
      return {
        title: sharesInWords(shares) || "nothing", stack: label?.stack, name: label?.fullName,
        detail: [`${isBlend ? "smoothed over" : "of"} ${time(end - start)}`,
                 isNamed && `such as ${label.name}`],
      };
    },
  };
}

// A pixel shows the most that was live in it.
function levelPixels(items, peak, view) {
  const pixels = new Array(view.width);
  for (const item of items)
    eachPixel(view, item, (x) => {
      if (!pixels[x] || item.level > pixels[x].item.level)
        pixels[x] = { shares: item.level ? { memory: item.level / peak } : {}, item };
    });
  return pixels;
}

// `isHighest` says that a level is the most that was live in its stretch.
function levelLane({ levels, isHighest }, stretch) {
  const items = [];
  for (let i = 0; i < levels.length; i += 2) {
    const start = Math.max(stretch.from, levels[i]);
    const end = Math.min(stretch.to, levels[i + 2] ?? stretch.to);
    if (end > start || end === levels[i]) items.push({ start, end, level: levels[i + 1] });
  }
  const highest = largest(items, (item) => item.level), peak = highest?.level ?? 0;
  const least = items.reduce((low, item) => Math.min(low, item.level), peak);
  const hasFloor = !isHighest && items[0]?.start === stretch.from && bytes(least) !== bytes(peak);
  return {
    type: "levels", items: peak ? items : [], isDense: true, kinds: new Set(),
    peak: items.length > 1 && highest,
    note: `${hasFloor ? bytes(least) : "up"} to ${bytes(peak)}`,
    pixels: (view) => levelPixels(items, peak, view),
    size: (item) => item.level,
    describe: ({ level }) => ({
      title: `${isHighest ? "up to " : ""}${bytes(level)} live`,
      detail: [level === peak && items.length > 1 && "the peak"],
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
