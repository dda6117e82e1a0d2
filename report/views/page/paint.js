// Paints a lane's pixels on its canvas.

// The strip under a lane, in CSS pixels. page.css leaves it clear.
const TICK_STRIP = 5;

function viewOf(from, to, width) {
  return {
    from, to, width, nsInPixel: (to - from) / width,
    x: (at) => ((at - from) * width) / (to - from),
    time: (x) => from + (x * (to - from)) / width,
  };
}

// Edges lie on whole pixels: kinds that shared one would be blended, and look like a third.
function paintBar({ context, height, colours }, x, shares) {
  let filled = 0;
  for (const kind in colours) {
    if (!shares[kind]) continue;
    const bottom = Math.round(filled * height), top = Math.round((filled += shares[kind]) * height);
    context.fillStyle = colours[kind];
    context.fillRect(x, height - top, 1, top - bottom);
  }
}

// A bar is never taller than its share, so one that is too low to be seen gets a tick below.
function paintTick({ context, scale, height, colours }, x, shares) {
  const kind = largest(Object.keys(shares), (each) => shares[each]);
  if (!kind || totalOf(shares) * height >= 2 * scale) return;
  context.fillStyle = colours[kind];
  context.fillRect(x, height + Math.round(2 * scale), 1, TICK_STRIP * scale);
}

function paintName({ context, scale, height }, name, left, right) {
  const letters = Math.floor((right - left) / scale / 7.3) - 1;
  if (right - left < 4 * scale) return;
  context.fillStyle = "#0007";
  context.fillRect(Math.ceil(left), 2 * scale, 1, height - 4 * scale);
  if (letters < 4) return;
  context.fillStyle = "#000";
  context.fillText(shorten(name, letters), left + 4 * scale, height / 2 + scale);
}

// Returns the pixels.
function paintLane(canvas, lane, from, to) {
  const scale = devicePixelRatio, context = canvas.getContext("2d");
  canvas.width = Math.round(canvas.clientWidth * scale);
  canvas.height = Math.round(canvas.clientHeight * scale);
  const style = getComputedStyle(canvas), view = viewOf(from, to, canvas.width);
  const colours = Object.fromEntries([...Object.keys(KIND_WORDS), "memory"].map(
    (kind) => [kind, style.getPropertyValue(`--${kind}`)]));
  const height = canvas.height - Math.round(TICK_STRIP * scale);
  const pen = { context, scale, height, colours }, pixels = lane.pixels(view);
  context.font = `${12 * scale}px ${style.fontFamily}`;
  context.textBaseline = "middle";
  pixels.forEach((pixel, x) => {
    paintBar(pen, x, pixel.shares);
    paintTick(pen, x, pixel.shares);
  });
  for (const { start, end, item } of lane.pieces ?? [])
    paintName(pen, item.label.name, Math.max(0, view.x(start)), Math.min(view.width, view.x(end)));
  return pixels;
}
