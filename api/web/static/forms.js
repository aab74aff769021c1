// Buttons that run commands, menus, and the parts of a page that refresh themselves.
"use strict";

const isChanged = (control) =>
  control.matches("select")
    ? control.selectedIndex !== Math.max(0, [...control.options].findIndex((option) => option.defaultSelected))
    : control.matches("[type=radio], [type=checkbox]")
      ? control.checked !== control.defaultChecked
      : control.value !== control.defaultValue;
const isEdited = (root) => $$("input, select, textarea", root).some(isChanged);

function valueOf(control) {
  if (control.matches("select")) return JSON.parse(control.value);
  if (!control.value.trim()) return null;
  if (control.type === "number") return control.valueAsNumber;
  if (control.matches("[data-lines]")) return control.value.split("\n").map((line) => line.trim()).filter(Boolean);
  return control.value.trim();
}

function answersIn(form) {
  const answers = $$("[data-question]", form).map((question) => {
    const chosen = $$(":checked", question).map((option) => JSON.parse(option.value));
    const answer = [...chosen, $("textarea", question).value.trim()].filter(Boolean).join(", ");
    if (answer) return [JSON.parse(question.dataset.question), answer];
    $("input, textarea", question).focus();
    throw new Error(words.answerAll);
  });
  return answers.length ? { answers: Object.fromEntries(answers) } : {};
}

// A form adds its fields to a button's when it is for that button's command: a snooze takes nothing from a request.
function fieldsOf(button) {
  const own = JSON.parse(button.dataset.fields);
  const form = button.form;
  if (!form || (form.dataset.command ?? button.dataset.command) !== button.dataset.command) return own;
  if (!form.reportValidity()) return null;
  const controls = $$("[name]", form).filter((control) => !control.closest("[data-question]"));
  const sent = controls.filter((control) => isChanged(control) || (!form.matches("[data-changes-only]") && control.value));
  const typed = Object.fromEntries(sent.map((control) => [control.name, valueOf(control)]));
  const reason = $("[data-denial-only]", form);
  if (reason && typed.message && own.decision.startsWith("approved")) throw new Error(reason.dataset.denialOnly);
  // The same until the form is replaced, so that a second press after a lost answer is a safe repeat.
  if (form.matches("[data-new-id]")) typed.id = form.dataset.newId ||= crypto.getRandomValues(new Uint32Array(4)).join("-");
  return { ...JSON.parse(form.dataset.fields), ...typed, ...own, ...(own.decision === "approved" && answersIn(form)) };
}

// A budget is sent as a raise, which the ledger refuses if it is none by now, unless its lowering was confirmed.
function checkBudget(form, fields) {
  const [shown, typed] = [Number(form.dataset.limit || Infinity), fields.limit_usd ?? Infinity];
  fields.raise_only = typed >= shown;
  if (typed < shown) return form.dataset.lowering;
  if (typed > shown && typed === Infinity) return form.dataset.lifting;
}

async function run(button) {
  const path = `do/${button.dataset.command}`;
  // The button may be gone by the time that the answer comes.
  const scope = button.closest("[data-key], [data-part]") ?? document.body;
  const tell = (name) => (scope.isConnected ? scope : document).dispatchEvent(new CustomEvent(name, { bubbles: true, detail: button }));
  if (scope.ariaBusy) return;
  try {
    const fields = fieldsOf(button);
    if (!fields) return;
    if (!(await isMeant(button, button.form?.matches(".budget") ? checkBudget(button.form, fields) : undefined))) return;
    scope.ariaBusy = "true";
    let warning;
    for (const each of [fields].flat()) ({ warning } = await post(path, each));
    const undo = button.dataset.undo && (() => post(path, { ...fields, ...JSON.parse(button.dataset.undo) }));
    toast(warning ?? button.dataset.done, { undo, failed: Boolean(warning) });
    $$("#toast button").forEach(ignoreTapsBriefly);
    openMenu()?.removeAttribute("open");
    tell(warning ? "outdated" : "done");
  } catch (error) {
    complain(error);
    if (error.status === 409 || error.status === 404) tell("outdated");
  } finally {
    scope.ariaBusy = null;
  }
}

async function postAndReload(button) {
  if (!(await isMeant(button))) return;
  await post(button.dataset.post, JSON.parse(button.dataset.fields));
  if (button.dataset.post === "sign-out") localStorage.removeItem(keyName);
  location.reload();
}

// A plain link would go without the key.
async function download(response) {
  const [, name] = response.headers.get("Content-Disposition").match(/filename="(.*)"/);
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(await response.blob()), download: name }).click();
}

const openMenu = () => $("details.menu[open]");

// A tap beside a menu only closes it, even when it lands on Approve.
document.addEventListener("click", (event) => {
  const menu = openMenu();
  if (!menu || menu.contains(event.target) || $("#confirm").open) return;
  menu.open = false;
  event.preventDefault();
  event.stopPropagation();
}, { capture: true });

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button?.dataset.command) run(button);
  if (button?.dataset.post) postAndReload(button).catch(complain);
  if (button?.dataset.download) request(button.dataset.download, {}, download).catch(complain);
});

// Enter in a field presses its form's only button, and so never chooses between Approve and Deny.
document.addEventListener("submit", (event) => {
  if (event.target.matches("[data-fields]")) event.preventDefault();
});
document.addEventListener("keydown", (event) => {
  if ($("#confirm").open) return event.stopImmediatePropagation();
  const form = event.target.closest("form[data-fields]");
  const buttons = form ? $$("button[data-command]", form) : [];
  if (event.key === "Enter" && !event.isComposing && event.target.matches("input") && buttons.length === 1) {
    event.preventDefault();
    buttons[0].click();
  }
  const menu = openMenu();
  if (event.key === "Escape" && menu) {
    menu.open = false;
    $("summary", menu).focus();
    event.stopImmediatePropagation();
  }
});

document.addEventListener("input", ({ target }) => {
  target.form?.classList.toggle("edited", isEdited(target.form));
  // Where a question takes one answer, a typed one and a chosen one replace each other.
  const question = target.closest("[data-question]");
  if (question && target.type === "radio") $("textarea", question).value = "";
  if (question && target.matches("textarea")) for (const option of $$("[type=radio]", question)) option.checked = false;
});

const served = new WeakMap();
const partsOf = (root) => $$("[data-live] > *", root);
for (const part of partsOf(document)) served.set(part, part.outerHTML);

function replacePart(part, fresh) {
  const focusable = "a, button, summary, input, select, textarea";
  const focused = $$(focusable, part).indexOf(document.activeElement);
  const folds = $$("details.fold", fresh);
  $$("details.fold", part).forEach((fold, n) => folds[n]?.toggleAttribute("open", fold.open));
  part.replaceWith(fresh);
  $$(focusable, fresh)[focused]?.focus({ preventScroll: true });
}

let refreshes = 0;

// `actedOn` is the part whose command has just run. Any other is left alone while someone is filling it in.
async function refreshParts(actedOn) {
  const live = $("[data-live]");
  const turn = ++refreshes;
  const fresh = partsOf(parse(await request(location.href)));
  if (turn !== refreshes && !actedOn) return;
  for (const part of fresh) served.set(part, part.outerHTML);
  const inUse = (part) => part !== actedOn && (isEdited(part) || part.ariaBusy || $("select:focus", part));
  const present = new Map(partsOf(document).map((part) => [part.dataset.part, part]));
  changePage(() => {
    for (const [name, part] of present) if (!fresh.some((each) => each.dataset.part === name)) part.remove();
    fresh.forEach((part, n) => {
      const old = present.get(part.dataset.part);
      if (!old) live.insertBefore(part, live.children[n]);
      else if (old === actedOn || (served.get(old) !== served.get(part) && !inUse(old))) replacePart(old, part);
    });
    showTimes(live);
  });
}

if ($("[data-live]")) {
  for (const name of ["done", "outdated"]) document.addEventListener(name, ({ target }) => refreshParts(target).catch(complain));
  setInterval(() => document.hidden || $("#confirm").open || refreshParts().catch(() => {}), 4000);
}

// A phone's clock may be wrong, and an expiry is the server's to judge.
const clockLead = Date.now() - document.body.dataset.now * 1000;
const relative = new Intl.RelativeTimeFormat(document.documentElement.lang, { style: "narrow" });

function showTimes(root = document) {
  for (const time of $$("time[data-relative]", root)) {
    const seconds = (Date.parse(time.dateTime) - Date.now() + clockLead) / 1000;
    const [unit, size] = [["day", 86400], ["hour", 3600], ["minute", 60]].find(([, size]) => Math.abs(seconds) >= size) ?? [];
    if (unit) time.textContent = relative.format(Math.round(seconds / size), unit);
    else time.textContent = seconds > 2 ? relative.format(Math.round(seconds), "second") : words.justNow;
  }
}

// After the other scripts have noted what the server sent.
document.addEventListener("opened", () => showTimes());
setInterval(showTimes, 10000);
