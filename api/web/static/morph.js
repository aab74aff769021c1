// Brings a live element in line with fresh HTML. Its nodes stay, and with them taps, focus, open menus and typed text.
"use strict";

const CONTROLS = "input, select, textarea";
const SET_BY_SCRIPTS = ["open", "aria-busy", "style"];
const CLASSES_OF_SCRIPTS = ["arriving", "edited"];

const isChanged = (control) =>
  control.matches("select")
    ? control.selectedIndex !== Math.max(0, [...control.options].findIndex((option) => option.defaultSelected))
    : control.matches("[type=radio], [type=checkbox]")
      ? control.checked !== control.defaultChecked
      : control.value !== control.defaultValue;
const isEdited = (root) => $$(CONTROLS, root).some(isChanged);

// Two nodes with one name are the same thing, at two times.
function nameOf(node) {
  const { key, part, command, post, done } = node.dataset ?? {};
  const look = [...(node.classList ?? [])].find((name) => !CLASSES_OF_SCRIPTS.includes(name));
  return JSON.stringify([node.nodeName, key ?? part ?? node.getAttribute?.("name") ?? look, command ?? post, done]);
}

function copyAttributes(node, fresh) {
  const kept = CLASSES_OF_SCRIPTS.filter((name) => node.classList.contains(name));
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (SET_BY_SCRIPTS.includes(name) || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  if (kept.length) node.classList.add(...kept);
}

function morph(node, fresh) {
  if (node.isEqualNode(fresh)) return;
  if (!(node instanceof Element)) return void (node.nodeValue = fresh.nodeValue);
  if (node.matches(CONTROLS) && !fresh.matches(":disabled") && (isChanged(node) || node.matches("select:focus"))) return;
  // A form in use keeps the revision and the limit that its reader saw.
  if (!(node.matches("form") && isEdited(node))) copyAttributes(node, fresh);
  if (node.matches("select")) return node.replaceChildren(...fresh.childNodes);
  if (!node.matches("[data-fetch]")) morphChildren(node, fresh);
  if (node.matches("textarea, input:not([type=radio], [type=checkbox])") && !node.matches(":disabled")) node.value = node.defaultValue;
}

function morphChildren(parent, fresh) {
  const unused = new Map();
  for (const node of parent.childNodes) unused.get(nameOf(node))?.push(node) ?? unused.set(nameOf(node), [node]);
  const pairs = [...fresh.childNodes].map((each) => [unused.get(nameOf(each))?.shift(), each]);
  for (const node of [...unused.values()].flat()) node.remove();
  // Only text is moved out of the way, since an element that is moved loses its focus.
  let place = parent.firstChild;
  for (const [node, each] of pairs) {
    while (node instanceof Element && place instanceof Text) {
      const text = place;
      place = text.nextSibling;
      text.remove();
    }
    if (node === place) place = place.nextSibling;
    else parent.insertBefore(node ?? each, place);
    if (node) morph(node, each);
  }
}
