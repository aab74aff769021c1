// Buttons that run commands, menus, and the parts of a page that refresh themselves.
"use strict";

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
const formOf = ({ form, dataset }) => ((form?.dataset.command ?? dataset.command) === dataset.command ? form : null);

function fieldsOf(button) {
  const [own, form] = [JSON.parse(button.dataset.fields), formOf(button)];
  if (!form) return own;
  if (!form.reportValidity()) return null;
  const controls = $$("[name]", form).filter((control) => !control.closest("[data-question]"));
  const sent = controls.filter((control) => isChanged(control) || (!form.matches("[data-changes-only]") && control.value));
  const typed = Object.fromEntries(sent.map((control) => [control.name, valueOf(control)]));
  const reason = $("[data-denial-only]", form);
  if (reason && typed.message && own.decision.startsWith("approved")) throw new Error(reason.dataset.denialOnly);
  // The same until the form is cleared, so that a second press after a lost answer is a safe repeat.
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

// Every button's command is safe to repeat, and a repeat gives the outcome of a try whose answer was lost.
async function postAgainIfLost(path, fields) {
  for (const pause of [300, 1000]) {
    try {
      return await post(path, fields);
    } catch (error) {
      if (error.status) throw error;
    }
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
  return post(path, fields);
}

function clear(form) {
  form.reset();
  form.classList.remove("edited");
  if (form.matches("[data-new-id]")) form.dataset.newId = "";
}

async function run(button) {
  const { command, then } = button.dataset;
  const path = command === "end-session" ? command : `do/${command}`;
  // The button may be gone, or say something else, by the time that the answer comes.
  const { done, undo: undoing } = button.dataset;
  const form = formOf(button);
  const scope = button.closest(".row, [data-part]") ?? document.body;
  const tell = (name) => (scope.isConnected ? scope : document).dispatchEvent(new CustomEvent(name, { bubbles: true, detail: button }));
  if (scope.ariaBusy) return;
  try {
    const fields = fieldsOf(button);
    if (!fields) return;
    if (!(await isMeant(button, form?.matches(".budget") ? checkBudget(form, fields) : undefined))) return;
    scope.ariaBusy = "true";
    let warning;
    for (const each of [fields].flat()) ({ warning } = await postAgainIfLost(path, each));
    if (form) clear(form);
    if (then) await postAgainIfLost(`do/${JSON.parse(then)[0]}`, JSON.parse(then)[1]);
    const undo = undoing && (() => post(path, { ...fields, ...JSON.parse(undoing) }));
    toast(warning ?? done, { undo, failed: Boolean(warning) });
    $$("#toast button").forEach(ignoreTapsBriefly);
    openMenu()?.removeAttribute("open");
    if (command === "post_message") tell("sent");
    tell(warning ? "outdated" : "done");
  } catch (error) {
    complain(error);
    if (error instanceof Refused && !error.status) $("#toast p").about = scope;
    if (error.status === 409 || error.status === 404) tell("outdated");
    // What was typed is for a revision that is gone.
    if (error.status === 409 && form?.matches(".on-change")) clear(form);
  } finally {
    scope.ariaBusy = null;
  }
}

async function postAndReload(button) {
  if (!(await isMeant(button))) return;
  await post(button.dataset.post, JSON.parse(button.dataset.fields));
  if (button.dataset.post === "sign-out") lasting.removeItem(keyName);
  if (button.dataset.post === "sign-out") await navigator.clearAppBadge?.().catch(() => {});
  location.reload();
}

// A plain link would go without the key.
async function download(response) {
  const [, name] = response.headers.get("Content-Disposition").match(/filename="(.*)"/);
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(await response.blob()), download: name }).click();
}

function mention(box, handle) {
  const before = box.value.slice(0, box.selectionStart);
  const start = before.endsWith("@") ? before.length - 1 : before.length;
  box.setRangeText(`${/(^|[\s@])$/.test(before) ? "" : " "}@${JSON.parse(handle)} `, start, box.selectionEnd, "end");
  box.focus();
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
  if (button?.dataset.mention) mention($("textarea", button.form), button.dataset.mention);
  if (button?.dataset.download) request(button.dataset.download, {}, download).catch(complain);
});

// What is costly to work out is fetched when it is unfolded.
document.addEventListener("toggle", async ({ target }) => {
  const part = target.open && $(":scope > [data-fetch]", target);
  const html = part && (await request(part.dataset.fetch).catch(complain));
  if (html) changePage(() => part.replaceChildren(parse(html)));
}, { capture: true });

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
  // A phone's keyboard has no Shift for a new line.
  const sends = event.key === "Enter" && !event.isComposing && !event.shiftKey && !matchMedia("(pointer: coarse)").matches;
  if (sends && event.target.matches(".composer textarea")) {
    event.preventDefault();
    $("button[data-command=post_message]", form).click();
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

let refreshes = 0;

async function refreshParts() {
  const live = $("[data-live]");
  const turn = ++refreshes;
  const fresh = $("[data-live]", parse(await request(location.href)));
  if (turn !== refreshes) return;
  live.dispatchEvent(new Event("changing"));
  changePage(() => {
    morph(live, fresh);
    showTimes(live);
    live.dispatchEvent(new Event("changed"));
  });
}

// One at a time, or a slow page would never be shown.
async function keepRefreshing() {
  if (!document.hidden && !$("#confirm").open) await refreshParts().catch(() => {});
  refreshLater();
}
const refreshLater = () => setTimeout(keepRefreshing, ($("[data-live]").dataset.live || 4) * 1000);

if ($("[data-live]")) {
  for (const name of ["done", "outdated"]) document.addEventListener(name, () => refreshParts().catch(complain));
  refreshLater();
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
