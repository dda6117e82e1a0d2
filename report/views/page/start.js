// Brings the page to life. A process of a job waits until it is opened.

function connectPart(part) {
  const own = (selector) =>
    [...part.querySelectorAll(selector)].filter((node) => node.closest(".process, main") === part);
  own("button[data-stack]").forEach(connectStackButton);
  own(".job-figures").forEach(drawJob);
  if (document.querySelector(".job-figures")) linkRanks(part);
  own("table").forEach(connectTable);
  for (const figures of own(".figures")) {
    const { timeline, flames } = DATA.processes[figures.dataset.process];
    if (timeline) drawPictures(figures, timeline, figures.dataset.whose);
    drawFlames(figures, flames, figures.dataset.whose);
  }
}

connectContents();
liftFindings();
connectPart(document.querySelector("main"));
for (const process of document.querySelectorAll(".process"))
  process.addEventListener("toggle", () => connectPart(process), { once: true });
