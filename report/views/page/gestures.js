// Turns the mouse and fingers on a timeline into calls of `actions`.
// A place is a share of its width.

function connectGestures(plot, actions) {
  const LEAST_DRAG = 6;
  const fingers = new Map();
  let drag = null;
  const placeOf = (x) => {
    const box = plot.getBoundingClientRect();
    return clamp((x - box.left) / box.width, 0, 1);
  };
  const hasMoved = (event) => Math.abs(event.clientX - drag.x) >= LEAST_DRAG;

  // The two times under the fingers stay under them.
  function pinch(event) {
    const before = [...fingers.values()];
    fingers.set(event.pointerId, event.clientX);
    const after = [...fingers.values()], apart = ([a, b]) => Math.max(20, Math.abs(a - b));
    const middle = ([a, b]) => placeOf((a + b) / 2);
    actions.zoom(apart(before) / apart(after), middle(before));
    actions.pan(middle(before) - middle(after));
  }

  plot.onpointerdown = (event) => {
    if (event.button) return;
    fingers.set(event.pointerId, event.clientX);
    plot.setPointerCapture(event.pointerId);
    drag = fingers.size === 1 ? { x: event.clientX, pans: event.shiftKey } : null;
    actions.mark(0, 0);
  };
  plot.onpointermove = (event) => {
    if (!fingers.has(event.pointerId)) return actions.hover(placeOf(event.clientX), event.clientY);
    if (fingers.size === 2) return pinch(event);
    if (drag?.pans) actions.pan(placeOf(fingers.get(event.pointerId)) - placeOf(event.clientX));
    else if (drag && hasMoved(event)) actions.mark(placeOf(drag.x), placeOf(event.clientX));
    fingers.set(event.pointerId, event.clientX);
  };
  plot.onpointerup = (event) => {
    const reach = (event.pointerType === "touch" ? 12 : 4) / plot.clientWidth;
    if (drag && !hasMoved(event)) actions.pick(placeOf(event.clientX), event.clientY, reach);
    else if (drag && !drag.pans) actions.show(placeOf(drag.x), placeOf(event.clientX));
    plot.onpointercancel(event);
  };
  // The browser cancels a finger that scrolls the page.
  plot.onpointercancel = (event) => {
    fingers.delete(event.pointerId);
    drag = null;
    actions.mark(0, 0);
  };
  plot.onpointerleave = actions.leave;
  plot.ondblclick = actions.reset;
  plot.addEventListener("wheel", (event) => {
    if (event.ctrlKey || event.metaKey)
      actions.zoom(2 ** clamp(event.deltaY / 100, -1, 1), placeOf(event.clientX));
    else if (Math.abs(event.deltaX) > Math.abs(event.deltaY))
      actions.pan(event.deltaX / plot.clientWidth);
    else return;
    event.preventDefault();
  }, { passive: false });
}
