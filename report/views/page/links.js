// Links within the page. What one leads to is unfolded first.

function reveal(target) {
  for (let node = target; node; node = node.parentElement.closest("details")) node.open = true;
  target.querySelector("summary").focus({ preventScroll: true });
  target.scrollIntoView();
}

// In a long kernel, the slowest line may lie far below the first.
function revealKernel(kernel) {
  const width = (row) => parseFloat(row.querySelector("i").style.width);
  const [slowest] = [...kernel.querySelectorAll(".slow")].sort((a, b) => width(b) - width(a));
  reveal(kernel);
  if (slowest?.getBoundingClientRect().bottom > innerHeight)
    slowest.scrollIntoView({ block: "center" });
}

// A job's finding may be of a process that the page has no room for.
for (const link of document.querySelectorAll(".to-source")) {
  const kernel = document.getElementById(link.dataset.kernel);
  if (!kernel) link.remove();
  link.onclick = () => revealKernel(kernel);
}
