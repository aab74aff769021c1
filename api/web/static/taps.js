// A tap acts only on what it was aimed at. Pages keep still under a finger; this covers what must change anyway.
"use strict";

const FINGER = 32;
const REACTION = 500;
const DECISIVE = "button:is([data-command], [data-post])";
// Buttons that have taken the place of another since the person last did anything.
const displaced = new Set();
let doubted = null;

// The same for a button that is drawn again, and different for its like in another row.
function identityOf(button) {
  const { command, post, subject, fields } = button.dataset;
  return JSON.stringify([command ?? post, subject ?? fields, button.form?.dataset.fields, button.form?.dataset.limit]);
}

const isNear = (tap, x, y) => tap && Math.hypot(tap.x - x, tap.y - y) <= FINGER;
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

function buttonsOnScreen() {
  const placed = $$(DECISIVE).map((button) => ({ button, id: identityOf(button), box: button.getBoundingClientRect() }));
  return placed.filter(({ box }) => box.height && box.bottom > 0 && box.top < innerHeight);
}

// Those that a finger here could have pressed: near enough, and not under a toast, a menu or the dialog.
function buttonsAround(tap) {
  const reachable = ({ button, box }) => {
    const [x, y] = [clamp(tap.x, box.left + 8, box.right - 8), clamp(tap.y, box.top + 8, box.bottom - 8)];
    return Math.hypot(tap.x - x, tap.y - y) <= 2 * FINGER && button.contains(document.elementFromPoint(x, y));
  };
  return buttonsOnScreen().filter(reachable).map(({ id }) => id);
}

// A finger that is already on its way cannot stop.
function ignoreTapsBriefly(button) {
  button.classList.add("arriving");
  setTimeout(() => button.classList.remove("arriving"), REACTION);
}

// Every change to a page that is on screen goes through here.
function changePage(change) {
  const before = buttonsOnScreen();
  // A page that grew shorter would scroll by itself.
  $("#main").style.minHeight = `${Math.min($("#main").offsetHeight, innerHeight - $("#main").getBoundingClientRect().top)}px`;
  change();
  for (const { button, id, box } of buttonsOnScreen()) {
    const wasHere = before.filter((each) => overlap(each.box, box));
    if (wasHere.some((each) => each.id === id && Math.abs(each.box.top - box.top) < 8)) continue;
    ignoreTapsBriefly(button);
    if (wasHere.some((each) => each.id !== id)) displaced.add(id);
  }
}

// Opens on the roomier side of the finger, and takes every tap, so that pressing the same spot again does nothing.
async function confirmPress(button, warning) {
  const [dialog, box] = [$("#confirm"), button.getBoundingClientRect()];
  const subject = button.closest("li, .said, [data-key], [data-part]");
  const names = subject ? $$(".head :is(.who, .gist), .grow :is(b, .title), h2, .said .text", subject).slice(0, 2) : [];
  const label = button.textContent.trim() || button.title;
  $("h2", dialog).textContent = names.map((each) => each.textContent.trim()).join(" · ") || label;
  $("p", dialog).textContent = warning;
  $("[value=yes]", dialog).textContent = label;
  const [above, below] = [box.top - FINGER, innerHeight - box.bottom - FINGER];
  dialog.style.inset = above > below ? `auto 0 ${innerHeight - above}px` : `${innerHeight - below}px 0 auto`;
  dialog.style.maxHeight = `${Math.max(above, below) - 8}px`;
  dialog.returnValue = "";
  dialog.showModal();
  dialog.scrollTop = 0;
  await new Promise((resolve) => (dialog.onclose = resolve));
  for (const each of $$("h2, p", dialog)) each.textContent = "";
  return dialog.returnValue === "yes";
}

// Whether to go on. It asks if the action has a warning, or if the tap may have been meant for something else.
function isMeant(button, warning = button.dataset.warning) {
  const question = warning ?? (button === doubted && !button.dataset.undo && words.moved);
  return !question || confirmPress(button, question);
}

document.addEventListener("click", (event) => {
  const { clientX: x, clientY: y, target } = event;
  const button = target.closest(DECISIVE);
  // A key press, or a label passing its tap on.
  if (!event.detail) return void (doubted = null);
  const id = button && identityOf(button);
  doubted = displaced.has(id) || (isNear(lastTap, x, y) && !lastTap.buttons.includes(id)) ? button : null;
  displaced.clear();
  noteTap({ x, y, buttons: buttonsAround({ x, y }) });
  if (!target.closest("#toast p")?.matches(".brief")) $("#toast").replaceChildren();
}, { capture: true });

// Whoever scrolls, or moves the mouse away, aims afresh. A touch is cancelled when it becomes a scroll.
for (const name of ["wheel", "pointercancel"]) {
  addEventListener(name, () => {
    displaced.clear();
    if (lastTap) noteTap(null);
  }, { passive: true });
}
addEventListener("pointermove", ({ pointerType, clientX, clientY }) => {
  if (pointerType === "mouse" && lastTap && !isNear(lastTap, clientX, clientY)) noteTap(null);
});

// The tap that brought this page up, as on a push, was somewhere that it cannot know.
for (const name of ["opened", "visibilitychange"]) document.addEventListener(name, () => $$(DECISIVE).forEach(ignoreTapsBriefly));
