// A timeline's time labels. They differ from each other at any zoom.

// With every digit that `resolution` calls for, in the unit that suits `largest`.
function exactTime(ns, resolution, largest = ns) {
  const power = clamp(Math.floor(Math.log10(Math.max(1, Math.abs(largest))) / 3), 0, 3) * 3;
  const decimals = clamp(power - Math.floor(Math.log10(resolution) + 1e-9), 0, power);
  return `${(ns / 10 ** power).toFixed(decimals)} ${["ns", "us", "ms", "s"][power / 3]}`;
}

function tickStep(span, most) {
  const power = 10 ** Math.floor(Math.log10(Math.max(1, span / most)));
  return [1, 2, 5, 10].map((factor) => factor * power).find((step) => span / step <= most);
}

// Where whole times would be too long to fit, all but the first label count from the first.
function drawAxis(axis, from, to) {
  const LABEL_WIDTH = 64, LONGEST = 8;
  const width = axis.clientWidth, span = to - from;
  const step = tickStep(span, Math.max(3, Math.floor(width / LABEL_WIDTH)));
  const first = Math.ceil(from / step) * step;
  const isRelative = exactTime(to, step).length > LONGEST;
  let free = 0;
  axis.replaceChildren();
  for (let at = first; at <= to; at += step) {
    const text = isRelative && at > first ? `+${exactTime(at - first, step, span)}`
                                          : exactTime(at, step, to);
    const left = ((at - from) / span) * width, right = left + 8 + text.length * 7.3;
    if (left < free || right > width) continue;
    add(axis, "span", { style: `left:${left}px` }, text);
    free = right;
  }
}
