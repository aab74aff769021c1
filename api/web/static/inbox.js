// The inbox's rows. None moves by itself where someone may be about to press it.
"use strict";

const list = $("#list");
const touchScreen = matchMedia("(any-pointer: coarse)");
const rowsNow = () => [...list.children];
const headOf = (row) => $(".head", row);
const isOpen = (row) => Boolean($(".detail:not([hidden])", row));
const kindOf = (row) => row.dataset.key.split("/")[0];
const looks = new WeakMap();
const lookOf = (row) => row.className + ($(".bar", row) ?? row).innerHTML.replace(/aria-expanded="\w+"/, "");
let latest = null;

for (const row of rowsNow()) looks.set(row, lookOf(row));

async function fetchDetail(row) {
  try {
    return parse(await request(row.dataset.detail));
  } catch (error) {
    if (error.status !== 404) throw error;
    const notice = new DocumentFragment();
    notice.append(error.message);
    return notice;
  }
}

function fill(row, content) {
  const detail = $(".detail", row);
  const focused = detail.contains(document.activeElement);
  // It keeps its height, so that the rows below do not come up under a finger.
  detail.style.minHeight = `${detail.getBoundingClientRect().height}px`;
  morphChildren(detail, content);
  showTimes(detail);
  if (focused && !detail.contains(document.activeElement)) detail.focus({ preventScroll: true });
  // The answer to a press was lost, and here is what came of it.
  if ($("#toast p")?.about === row && $(".outcome", detail)) $("#toast").replaceChildren();
}

const reloads = new WeakMap();

// One that is overtaken ends with the later one, so whoever waits for it finds the row filled.
function reload(row) {
  const reloading = fetchDetail(row).catch(() => null).then((content) => {
    if (reloads.get(row) !== reloading) return reloads.get(row);
    if (content) changePage(() => fill(row, content));
  });
  reloads.set(row, reloading);
  return reloading;
}

// A figure or an outcome can change with no news in the list, and so can a row that has been pushed off the page.
setInterval(() => {
  const isWatched = (row) => $("[data-watch]", row) || (row.matches(".gone") && $("button[data-command]", $(".detail", row)));
  if (!document.hidden) $$(".row").filter((row) => isOpen(row) && !row.ariaBusy && isWatched(row)).forEach(reload);
}, 3000);

function setOpen(row, open) {
  headOf(row).ariaExpanded = String(open);
  $(".detail", row).hidden = !open;
}

// A row opens downward and nothing scrolls, so its head stays under the finger.
async function toggle(row) {
  if (isOpen(row)) {
    changePage(() => setOpen(row, false));
    return settle();
  }
  if (row.ariaBusy) return;
  row.ariaBusy = "true";
  try {
    fill(row, await fetchDetail(row));
    changePage(() => setOpen(row, true));
  } catch (error) {
    complain(error);
  } finally {
    row.ariaBusy = null;
  }
}

// What one has just answered may go, except a denial: the terminal may turn out to have allowed it first.
const isReading = (row) => (isOpen(row) || isEdited(row)) && (!row.matches(".over") || $(".outcome:is(.danger, .warning)", row));

// A finger can come down anywhere on the screen, with no warning. A mouse has to be over the list first.
function lastStillRow(rows) {
  const nothingToPress = !rows.some((row) => row.matches(".row:not(.gone)"));
  const aimedAt = !document.hidden && (touchScreen.matches || list.matches(":hover"));
  const isEmptied = nothingToPress && (latest.every((row) => !headOf(row)) || !rows.some(headOf));
  const last = aimedAt && !isEmptied && rows.findLast((row) => headOf(row) && row.getBoundingClientRect().top < innerHeight);
  const topmost = !isEmptied && list.getBoundingClientRect().top < 0 && rows.find((row) => row.getBoundingClientRect().bottom > 0);
  return Math.max(...[rows.findLast(isReading), last, topmost].map((row) => rows.indexOf(row)));
}

function update(row, fresh) {
  const wasGone = row.matches(".gone");
  if (fresh ? !wasGone && looks.get(row) === looks.get(fresh) : wasGone) return;
  if (!fresh) row.classList.add("gone");
  else if (!headOf(row)) [row.className, row.innerHTML] = [fresh.className, fresh.innerHTML];
  else {
    row.className = fresh.className;
    morphChildren(headOf(row), headOf(fresh).cloneNode(true));
    if ($(".quick", row)) $(".quick", row).dataset.fields = $(".quick", fresh).dataset.fields;
  }
  looks.set(row, fresh && looks.get(fresh));
  // It then says who answered.
  if (isOpen(row)) reload(row);
}

// Gives the number of new rows that have to wait.
function arrange(rows, still, wanted) {
  const present = new Map(rows.map((row) => [row.dataset.key, row]));
  const order = [...wanted.keys()];
  const passed = Math.max(-1, ...still.map((row) => order.indexOf(row.dataset.key)));
  const closedGroups = still.filter((row) => row.matches(".group")).slice(0, -1).map(kindOf);
  // Below a screenful of ended rows, a new one would go unseen.
  const isBuried = still.every((row) => !row.matches(".row:not(.gone)")) && still.at(-1)?.getBoundingClientRect().bottom > innerHeight - 120;
  for (const row of rows) if (!still.includes(row) && !wanted.has(row.dataset.key)) row.remove();
  let [previous, waiting] = [still.at(-1), 0];
  order.forEach((key, n) => {
    let row = present.get(key);
    const fresh = wanted.get(key);
    if (still.includes(row)) return;
    if (!row && (n < passed || isBuried || closedGroups.includes(kindOf(fresh)))) return void (waiting += fresh.matches(".row"));
    if (!row) looks.set((row = document.importNode(fresh, true)), looks.get(fresh));
    const place = previous ? previous.nextElementSibling : list.firstElementChild;
    if (place !== row) list.insertBefore(row, place);
    previous = row;
  });
  return waiting;
}

function settle({ all = false } = {}) {
  if (!latest) return;
  const rows = rowsNow();
  const wanted = new Map(latest.map((row) => [row.dataset.key, row]));
  for (const row of rows) update(row, wanted.get(row.dataset.key));
  const focused = document.activeElement;
  const heir = rows.slice(rows.indexOf(focused.closest(".row")) + 1).find((row) => row.matches(".row:not(.gone)"));
  changePage(() => {
    const waiting = arrange(rows, rows.slice(0, all ? 0 : lastStillRow(rows) + 1), wanted);
    Object.assign($("#fresh"), { hidden: !waiting, textContent: words.fresh.replace("#", waiting) });
  });
  if (document.activeElement !== focused) (focused.isConnected ? focused : heir ? headOf(heir) : $("#main")).focus({ preventScroll: true });
  if ($("#list > .empty:first-child") && !$("#linked")) scrollTo(0, 0);
  showTimes(list);
}

document.addEventListener("rows", ({ detail: frame }) => {
  latest = [...parse(frame.rows).children];
  for (const row of latest) looks.set(row, lookOf(row));
  for (const count of $$("[data-count]")) count.textContent = frame.counts[count.dataset.count] || "";
  const linked = $("#linked.row");
  if (linked && !$(".outcome", linked)) reload(linked);
  settle();
});

// The dialog covers the list without the mouse having left it.
list.addEventListener("pointerleave", () => setTimeout(() => $("#confirm").open || settle()));
document.addEventListener("visibilitychange", () => settle());

list.addEventListener("click", async ({ target, detail: presses }) => {
  const row = target.closest(".head")?.closest(".row");
  if (row) await toggle(row);
  // The keyboard has no spot to keep.
  if (row && !presses) row.scrollIntoView({ block: row.offsetHeight > innerHeight - 100 ? "start" : "nearest" });
});

$("#fresh").addEventListener("click", () => {
  const before = new Set(rowsNow());
  for (const row of rowsNow().filter(isOpen)) setOpen(row, false);
  settle({ all: true });
  const first = rowsNow().find((row) => !before.has(row) && headOf(row));
  if (first) headOf(first).focus();
});

document.addEventListener("done", async ({ target: row, detail: button }) => {
  if (!row.matches?.(".row")) return;
  if (row.id === "linked" || button.matches(".stays")) return reload(row);
  if (isOpen(row)) await reload(row);
  row.classList.add("over");
  // When a long row goes, the page would stay as far down as its buttons were.
  if (row.getBoundingClientRect().top < 0 && !isReading(row)) {
    changePage(() => {
      setOpen(row, false);
      row.scrollIntoView({ block: "start" });
    });
  }
  if (document.activeElement === document.body || row.contains(document.activeElement)) headOf(row).focus({ preventScroll: true });
  settle();
  // Some actions leave the item in the inbox, as muting a room that mentions you does.
  setTimeout(() => row.matches(".gone") || row.classList.remove("over"), 1500);
});
document.addEventListener("outdated", ({ target: row }) => row.matches?.(".row") && reload(row));

document.addEventListener("keydown", (event) => {
  const open = [event.target.closest("#list > .row"), ...rowsNow()].find((row) => row && isOpen(row));
  if (event.key === "Escape" && open && !event.isComposing) {
    headOf(open).focus();
    return void toggle(open);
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
if (new URLSearchParams(location.search).has("item")) rowsNow().find(isOpen)?.scrollIntoView({ block: "start" });
