// The page's data, elements and figures. The scripts of this folder share one scope.
// Names from the trace reach the page only through textContent and attributes, never as markup.
"use strict";

const DATA = JSON.parse(document.getElementById("data").textContent);
const word = (number) => DATA.words[number];
const clamp = (value, least, most) => Math.max(least, Math.min(most, value));
const hasModifier = (event) => event.altKey || event.ctrlKey || event.metaKey;

// The first of those with the greatest size.
const largest = (items, size) =>
  items.reduce((best, item) => (size(item) > size(best) ? item : best), items[0]);

// Names are cut in the middle, since many differ only at their end: in a line or a number.
function shorten(name, letters) {
  const all = [...name], tail = Math.floor(letters / 3);
  return all.length <= letters ? name
    : `${all.slice(0, letters - tail - 1).join("")}…${all.slice(-tail).join("")}`;
}

function add(parent, tag, attributes = {}, text = "") {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return parent.appendChild(node);
}

function addButton(parent, text, action, attributes = {}) {
  const button = add(parent, "button", attributes, text);
  button.onclick = action;
  return button;
}

function pressOnly(chosen, buttons) {
  for (const button of buttons) button.setAttribute("aria-pressed", button === chosen);
}

// For each name, the place at which it parts from the one that is most like it.
function partingsOf(names) {
  const sorted = [...new Set(names)].sort();
  const shared = (name, other = "") => {
    let length = 0;
    while (length < name.length && name[length] === other[length]) length++;
    return length;
  };
  return new Map(sorted.map((name, i) =>
    [name, Math.max(shared(name, sorted[i - 1]), shared(name, sorted[i + 1]))]));
}

// A name on one line. Without room, it keeps its start and the letters about `parting`.
function addName(parent, name, parting = name.length) {
  const KEPT = 12, BEFORE = 7, letters = [...name];
  const at = [...name.slice(0, parting)].length - BEFORE;
  const start = at < BEFORE ? 0 : Math.min(at, letters.length - KEPT);
  const end = start + KEPT + 2 < letters.length ? Math.max(start, at) + KEPT : letters.length;
  const node = add(parent, "span", { class: "one-line" });
  for (const part of [letters.slice(0, start), letters.slice(start, end), letters.slice(end)])
    add(node, "span", {}, part.join(""));
}

function addChoice(parent, name, figures, action, parting) {
  const button = addButton(parent, "", action);
  addName(button, name, parting);
  add(button, "span", { class: "figure" }, figures);
  return button;
}

// What is picked in a picture. Only names are ever cut.
function fillReadout(readout, title, words, note) {
  const LONGEST_TITLE = 120;
  readout.replaceChildren();
  const text = add(readout, "p");
  add(text, "b", {}, shorten(title, LONGEST_TITLE));
  add(text, "span", {}, ` ${words}`);
  if (note) add(text, "small", {}, ` ${note}`);
}

// These round as report/util/figures.c does.
const count = (value) => value.toLocaleString("en");
const share = (part) => (part > 0 && part < 0.005 ? "<1%" : `${Math.round(part * 100)}%`);

function bytes(value) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
  let unit = 0;
  for (; value >= 1023.5; unit++) value /= 1024;
  return `${value.toFixed(unit && value < 9.95 ? 1 : 0)} ${units[unit]}`;
}

function time(ns) {
  if (ns < 1000) return ns ? `${Math.round(ns)} ns` : "0 s";
  if (ns < 999500) return `${(ns / 1e3).toFixed(ns < 9950 ? 1 : 0)} us`;
  if (ns < 99.5e6) return `${(ns / 1e6).toFixed(ns < 9.95e6 ? 1 : 0)} ms`;
  return `${(ns / 1e9).toFixed(ns < 9.995e9 ? 2 : ns < 99.95e9 ? 1 : 0)} s`;
}
