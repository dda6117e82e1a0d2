// The dialog that shows one thing in full: its name, its figures and its stack.

const dialog = add(document.body, "dialog", { "aria-labelledby": "dialog-title" });

// A selection that is dragged out of the dialog ends in a click on the backdrop too.
dialog.onpointerdown = (down) => {
  dialog.onclick = (click) => {
    if (down.target === dialog && click.target === dialog) dialog.close();
  };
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
function addCopyButton(parent, text, node) {
  const button = addButton(parent, text, () => {
    getSelection().selectAllChildren(node);
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected; copy it now";
  }, { "aria-live": "polite" });
}

function startDialog(title) {
  dialog.replaceChildren();
  const body = add(dialog, "div"), header = add(body, "header");
  const heading = add(header, "h2", { id: "dialog-title" }, title);
  const buttons = add(header, "div", { class: "buttons" });
  return { body, heading, buttons };
}

function showDialog(buttons, focused) {
  addButton(buttons, "Close", () => dialog.close());
  (focused ?? buttons.firstChild).autofocus = true;
  dialog.showModal();
}

// It scrolls to the user's innermost frame, which may lie below hundreds of a framework's.
function showStack(stack, lines) {
  stack.replaceChildren();
  for (const { text, isUsers } of lines) add(stack, isUsers ? "b" : "span", {}, `${text}\n`);
  const own = stack.querySelector("b");
  stack.scrollTop = own ? own.offsetTop - stack.clientHeight / 3 : 0;
}

function addLaunches(parent, { whose, lines }, choose) {
  const total = lines.reduce((sum, line) => sum + line.ns, 0);
  add(parent, "p", { class: "aside" },
      `The figures are of all launches. These lines share its time${whose}, by samples:`);
  const list = add(parent, "div", { class: "choices" });
  const partings = partingsOf(lines.map((line) => line.name));
  for (const { name, stack, ns } of lines) {
    const button = addChoice(list, name, `${time(ns)}, ${share(ns / total)}`, () => {
      pressOnly(button, list.children);
      choose(stack);
    }, partings.get(name));
    button.disabled = !stack;
  }
  return list;
}

// `facts` is a list of [name, value]. A kernel has its full `name`, and its `launches` if they
// came from several lines.
function openDialog(title, facts, lines, { name, launches } = {}) {
  const { body, heading, buttons } = startDialog(title);
  const list = add(body, "dl", { class: "facts" });
  for (const [key, value] of facts) {
    const pair = add(list, "div");
    add(pair, "dt", {}, key);
    add(pair, "dd", {}, value);
  }
  const named = name && name !== title ? add(body, "pre", { class: "full-name" }, name) : heading;
  const choices = launches &&
    addLaunches(body, launches, (number) => showStack(stack, stackLines(number)));
  const stack = (lines.length || launches) && add(body, "pre", { class: "stack", tabindex: 0 });
  if (stack) addCopyButton(buttons, "Copy stack", stack);
  if (!stack || name) addCopyButton(buttons, "Copy name", named);
  showDialog(buttons);
  if (choices) choices.querySelector(":enabled")?.click();
  else if (stack) showStack(stack, lines);
}

function connectStackButton(button) {
  const titles = [...button.closest("li").querySelectorAll("[data-title]")];
  const title = titles.map((node) => node.textContent).join(": ");
  button.setAttribute("aria-label", `Stack of ${title}`);
  button.onclick = () => openDialog(title, [], stackLines(Number(button.dataset.stack)));
}
