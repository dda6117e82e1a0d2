// The dialog that shows one thing in full: its name, its figures and its stack.

const dialog = add(document.body, "dialog", { "aria-labelledby": "dialog-title" });
dialog.onclick = (event) => {
  if (event.target === dialog) dialog.close();
};

// Lines as `cuprof report --stacks` prints them, innermost first.
function stackLines(number) {
  if (!number) return [];
  const [leftOut, ...frames] = DATA.stacks[number];
  const lines = frames.map((frame) => {
    const [name, file, place, isUsers] = DATA.frames[frame];
    return { text: `${word(name)}${name ? "  " : ""}${word(file)}${place}`, isUsers };
  });
  return leftOut ? [...lines, { text: `and ${leftOut} outer frames, in --format json` }] : lines;
}

// navigator.clipboard is missing from a page that a plain HTTP server sends.
function copyText(node) {
  getSelection().selectAllChildren(node);
  return document.execCommand("copy");
}

// `facts` is a list of [name, value].
function openDialog(title, facts, lines) {
  dialog.replaceChildren();
  const body = add(dialog, "div"), header = add(body, "header");
  const heading = add(header, "h2", { id: "dialog-title" }, title);
  const buttons = add(header, "div", { class: "buttons" });
  const list = add(body, "dl", { class: "facts" });
  for (const [name, value] of facts) {
    const pair = add(list, "div");
    add(pair, "dt", {}, name);
    add(pair, "dd", {}, value);
  }
  const stack = lines.length ? add(body, "pre", { class: "stack", tabindex: 0 }) : null;
  for (const { text, isUsers } of lines) add(stack, isUsers ? "b" : "span", {}, `${text}\n`);
  const copy = addButton(buttons, stack ? "Copy stack" : "Copy name", () => {
    copy.textContent = copyText(stack ?? heading) ? "Copied" : "Selected; copy it now";
  }, { "aria-live": "polite", autofocus: "" });
  addButton(buttons, "Close", () => dialog.close());
  dialog.showModal();
}

function connectStackButton(button) {
  const titles = [...button.closest("li").querySelectorAll("[data-title]")];
  const title = titles.map((node) => node.textContent).join(": ");
  button.setAttribute("aria-label", `Stack of ${title}`);
  button.onclick = () => openDialog(title, [], stackLines(Number(button.dataset.stack)));
}
