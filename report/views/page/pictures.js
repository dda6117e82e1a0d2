// A process's timelines: a typical step and the whole run, and what must be said about each.

function addTimeline(parent, name, stretch, lanes, origin = 0) {
  add(parent, "h2", {}, name);
  const timeline = new Timeline(parent, name, stretch, origin);
  timeline.setLanes(lanes);
  return timeline;
}

const addAside = (parent, ...sentences) =>
  add(parent, "p", { class: "aside" }, sentences.filter(Boolean).join(" "));

function drawCloseUp(parent, data, labels, whose) {
  const { step, stretch } = data, shown = step ?? stretch;
  const lanes = shown && shown.to > shown.from ? lanesOf(shown, labels) : [];
  if (!lanes.length) return;
  const name = step ? "A typical step" : "A stretch from the middle of the run";
  addTimeline(parent, name + whose, shown, lanes, step?.from).root.dataset.shows = "step";
  addAside(parent,
    step && `One of ${count(step.count)} steps, from one ${word(step.marker)} to the next.`,
    step && `It began at ${time(step.from)} and took ${time(step.length)};`,
    step && `the median is ${time(step.median)}.`,
    step?.isCut && `The page has room for its first ${time(step.to - step.from)} only.`,
    data.isIncomplete && "Records are missing, so a gap may have held GPU work.",
    data.isSampled && "A gap is named by the samples of all gaps like it.",
    data.lacksLanes && "The run has more streams or threads than the page can hold.");
}

function drawWholeRun(parent, data, labels, whose) {
  const all = [...data.run.lanes, ...data.gauges, ...data.memory];
  const columns = lanesOf({ ...data.run, lanes: all }, labels);
  if (!columns.length) return;
  const timeline = addTimeline(parent, data.title + whose, data.run, columns);
  timeline.root.dataset.shows = "run";
  if (data.events) {
    const button = addButton(timeline.tools, "Every event", () => {
      const isOn = button.getAttribute("aria-pressed") !== "true";
      const lanes = isOn ? lanesOf(data.events, labels) : columns;
      if (!lanes.length) return;
      button.setAttribute("aria-pressed", isOn);
      timeline.setLanes(lanes);
    }, { "aria-pressed": false });
    timeline.extent.before(button);
  }
  addAside(parent,
    `A column is ${time(data.run.width)}, and its height is the share of that time.`,
    data.gauges.length && "NVML reads the units' use about every 0.1 s.",
    data.isKept && "--keep holds only the totals of what came before.",
    !data.sawGpu && "GPU time was not measured.",
    data.isSampled && "Host work and blocked time are estimated from samples.",
    data.isIncomplete && "Records are missing, so the GPU may have been busier than it looks.",
    data.run.lacksLanes && "Not every GPU or thread has a lane.",
    !data.events && "For every event, use cuprof export --format perfetto.");
}

const labelsOf = (data) => data.labels.map((label) => label && {
  kind: label[0], name: word(label[1]), detail: word(label[2]), stack: label[3],
  fullName: word(label[4]),
});

function drawPictures(parent, data, whose) {
  const labels = labelsOf(data);
  drawCloseUp(parent, data, labels, whose);
  drawWholeRun(parent, data, labels, whose);
}
