// The inbox's rows. Nothing moves at or above the row that someone is reading or pointing at.
"use strict";

const AFTER_TOUCH = 900;
const AFTER_MOUSE = 2500;
const list = $("#list");
const rowsNow = () => [...list.children];
const headOf = (row) => $(".head", row);
const openRow = () => $(".head[aria-expanded=true]", list)?.closest(".row");
const looks = new WeakMap();
const lookOf = (row) => row.className + ($(".bar", row) ?? row).innerHTML.replace(/aria-expanded="\w+"/, "");
let latest = null;
let pointer = { down: false, until: 0, row: null };
let settleTimer;

for (const row of rowsNow()) looks.set(row, lookOf(row));

async function load(row) {
  const detail = $(".detail", row);
  const html = await request(row.dataset.detail).catch((error) => {
    if (error.status === 404) detail.replaceChildren(error.message);
    throw error;
  });
  const focused = detail.contains(document.activeElement);
  detail.replaceChildren(parse(html));
  showTimes(detail);
  if (focused) detail.focus({ preventScroll: true });
  // A tap meant for what was here a moment ago must not land on Approve.
  detail.classList.add("arriving");
  setTimeout(() => detail.classList.remove("arriving"), 350);
}

function close(row) {
  headOf(row).ariaExpanded = "false";
  $(".detail", row).hidden = true;
}

async function toggle(row) {
  const other = openRow();
  if (other === row) {
    close(row);
    return settle();
  }
  if (row.ariaBusy) return;
  row.ariaBusy = "true";
  try {
    if (!isEdited(row) || row.matches(".gone")) await load(row);
  } catch (error) {
    return complain(error);
  } finally {
    row.ariaBusy = null;
  }
  const top = row.getBoundingClientRect().top;
  if (openRow()) close(openRow());
  headOf(row).ariaExpanded = "true";
  $(".detail", row).hidden = false;
  scrollBy(0, row.getBoundingClientRect().top - top);
  row.scrollIntoView({ block: row.offsetHeight > innerHeight - 100 ? "start" : "nearest" });
}

function lastStillRow(rows) {
  const pointed = pointer.down || Date.now() < pointer.until ? (pointer.row?.isConnected ? pointer.row : rows.at(-1)) : null;
  const topmost = list.getBoundingClientRect().top < 0 && rows.find((row) => row.getBoundingClientRect().bottom > 0);
  const still = [openRow(), pointed, topmost].filter((row) => row && !row.matches(".empty"));
  return Math.max(-1, ...still.map((row) => rows.indexOf(row)));
}

function update(row, fresh) {
  const wasGone = row.matches(".gone");
  if (fresh ? !wasGone && looks.get(row) === looks.get(fresh) : wasGone) return;
  if (!fresh) row.classList.add("gone");
  else if (!headOf(row)) row.innerHTML = fresh.innerHTML;
  else {
    row.className = fresh.className;
    headOf(row).innerHTML = headOf(fresh).innerHTML;
    if ($(".quick", row)) $(".quick", row).dataset.fields = $(".quick", fresh).dataset.fields;
  }
  looks.set(row, fresh && looks.get(fresh));
  // It then says who answered. A row that someone is acting on gets its own news from that command.
  if (row === openRow() && !row.ariaBusy && !row.matches(".over") && (!fresh || !isEdited(row))) load(row).catch(() => {});
}

function settle({ all = false } = {}) {
  clearTimeout(settleTimer);
  if (Date.now() >= pointer.until && openRow()?.matches(".over")) close(openRow());
  if (!latest) return;
  const rows = rowsNow();
  const wanted = new Map(latest.map((row) => [row.dataset.key, row]));
  const present = new Map(rows.map((row) => [row.dataset.key, row]));
  const still = rows.slice(0, all ? 0 : lastStillRow(rows) + 1);
  for (const row of rows) update(row, wanted.get(row.dataset.key));

  const focused = document.activeElement;
  const heir = rows.slice(rows.indexOf(focused.closest(".row")) + 1).find((row) => row.matches(".row:not(.gone)"));
  const order = [...wanted.keys()];
  const passed = Math.max(-1, ...still.map((row) => order.indexOf(row.dataset.key)));
  for (const row of rows) if (!still.includes(row) && !wanted.has(row.dataset.key)) row.remove();
  let [previous, waiting] = [still.at(-1), 0];
  order.forEach((key, n) => {
    let row = present.get(key);
    if (still.includes(row)) return;
    if (!row && n < passed) return void (waiting += wanted.get(key).matches(".row"));
    if (!row) looks.set((row = document.importNode(wanted.get(key), true)), looks.get(wanted.get(key)));
    const place = previous ? previous.nextElementSibling : list.firstElementChild;
    if (place !== row) list.insertBefore(row, place);
    previous = row;
  });
  if (document.activeElement !== focused) (focused.isConnected ? focused : heir ? headOf(heir) : $("#main")).focus({ preventScroll: true });

  Object.assign($("#fresh"), { hidden: !waiting, textContent: words.fresh.replace("#", waiting) });
  showTimes(list);
  if (Date.now() < pointer.until) settleTimer = setTimeout(settle, pointer.until - Date.now() + 10);
}

document.addEventListener("rows", ({ detail: frame }) => {
  latest = [...parse(frame.rows).children];
  for (const row of latest) looks.set(row, lookOf(row));
  for (const count of $$("[data-count]")) count.textContent = frame.counts[count.dataset.count] || "";
  const linked = $("#linked.row");
  if (linked && !isEdited(linked) && !$(".outcome", linked)) load(linked).catch(() => {});
  settle();
});

function hold(time, row = null, down = false) {
  pointer = { down, row, until: Date.now() + time };
  clearTimeout(settleTimer);
  settleTimer = setTimeout(settle, time + 10);
}

list.addEventListener("pointerdown", () => hold(AFTER_TOUCH, null, true));
for (const name of ["pointerup", "pointercancel"]) addEventListener(name, () => pointer.down && hold(AFTER_TOUCH));
list.addEventListener("pointermove", (event) => {
  const clicking = event.buttons || (!pointer.row && Date.now() < pointer.until);
  if (event.pointerType === "mouse" && !clicking) hold(AFTER_MOUSE, event.target.closest("#list > *"));
});
list.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && !event.buttons && hold(0));
addEventListener("scroll", () => hold(Math.max(300, pointer.until - Date.now()), pointer.row, pointer.down), { passive: true });

list.addEventListener("click", ({ target }) => target.closest(".head") && toggle(target.closest(".row")));

$("#fresh").addEventListener("click", () => {
  const before = new Set(rowsNow());
  if (openRow()) close(openRow());
  settle({ all: true });
  const first = rowsNow().find((row) => !before.has(row) && headOf(row));
  if (first) headOf(first).focus();
});

document.addEventListener("done", ({ target: row, detail: button }) => {
  if (!row.matches?.(".row")) return;
  if (row.id === "linked" || button.matches(".stays")) return void load(row).catch(() => {});
  row.classList.add("over");
  if (document.activeElement === document.body || row.contains(document.activeElement)) headOf(row).focus({ preventScroll: true });
  hold(Math.min(Math.max(0, pointer.until - Date.now()), 500));
  // Some actions leave the item in the inbox, as muting a room that mentions you does.
  setTimeout(() => {
    if (row.matches(".gone")) return;
    row.classList.remove("over");
    if (row === openRow()) load(row).catch(() => {});
  }, 1500);
});
document.addEventListener("outdated", ({ target: row }) => row.matches?.(".row") && load(row).catch(() => {}));

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && openRow() && !event.isComposing) {
    headOf(openRow()).focus();
    return void toggle(openRow());
  }
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select, textarea")) return;
  const heads = $$(".head", list);
  const row = event.target.closest(".row");
  const step = { j: 1, k: -1, ...(event.target.matches(".head") && { ArrowDown: 1, ArrowUp: -1 }) }[event.key];
  if (step) {
    event.preventDefault();
    heads[Math.max(0, heads.indexOf(row && headOf(row)) + step)]?.focus();
  }
  if (event.key === "e" && row && !event.repeat) $(".quick", row)?.click();
});

async function offerRooms() {
  const [query, name] = [new URLSearchParams(location.search), $("#rooms input").value];
  query.set("name", name);
  const html = await request(`rooms?${query}`).catch(complain);
  if (html && name === $("#rooms input").value) $("#room-choices").replaceChildren(parse(html));
}
$("#rooms").addEventListener("toggle", () => $("#rooms").open && offerRooms());
$("#rooms input").addEventListener("input", offerRooms);

$(".filters [aria-current]").scrollIntoView({ block: "nearest", inline: "center" });
if (new URLSearchParams(location.search).has("item")) openRow()?.scrollIntoView({ block: "start" });
