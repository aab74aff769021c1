// What every page uses: requests, the toast, and times. The other scripts share its top-level names.
"use strict";

const $ = (selector, root = document) => root.querySelector(selector);
const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];
const words = JSON.parse(document.body.dataset.words);

class Refused extends Error {
  constructor(problem = {}) {
    super(problem.message ?? words.unreachable);
    this.status = problem.status;
  }
}

async function request(path, options = {}) {
  let response;
  try {
    response = await fetch(path, { ...options, signal: AbortSignal.timeout(20000) });
    if (response.ok) return await response.text();
  } catch {
    throw new Refused();
  }
  // The server then shows the page that says how to sign in, and nothing of the account stays on screen.
  if (response.status === 401) location.reload();
  throw new Refused(await response.json().catch(() => ({})));
}

// By folder, since a proxy may serve several ledgers on one origin.
const keyName = `attention-key ${new URL(".", location).pathname}`;

async function post(path, fields) {
  const headers = { "Content-Type": "application/json", "X-Attention-Panel": top === self ? "top" : "framed" };
  if (path.startsWith("do/")) headers["X-Attention-Key"] = localStorage.getItem(keyName) ?? "";
  return JSON.parse(await request(path, { method: "POST", headers, body: JSON.stringify(fields) }));
}

let toastTimer;

function toast(text, { failed = false, undo } = {}) {
  const note = document.createElement("p");
  note.className = failed ? "failed" : "";
  note.append(text);
  if (undo) {
    const button = note.appendChild(document.createElement("button"));
    button.append(words.undo);
    button.onclick = () => undo().then(() => toast(words.undone), complain);
  }
  $("#toast").replaceChildren(note);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => note.remove(), failed || undo ? 8000 : 3000);
}

const complain = (error) => toast(error.message, { failed: true });

// A phone's clock may be wrong, and an expiry is the server's to judge.
const clockLead = document.body.dataset.now ? Date.now() - document.body.dataset.now * 1000 : 0;
const relative = new Intl.RelativeTimeFormat(document.documentElement.lang, { style: "narrow" });

function showTimes(root = document) {
  for (const time of $$("time[data-relative]", root)) {
    const seconds = (Date.parse(time.dateTime) - Date.now() + clockLead) / 1000;
    const [unit, size] = [["day", 86400], ["hour", 3600], ["minute", 60]].find(([, size]) => Math.abs(seconds) >= size) ?? [];
    if (unit) time.textContent = relative.format(Math.round(seconds / size), unit);
    else time.textContent = seconds > 2 ? relative.format(Math.round(seconds), "second") : words.justNow;
  }
}

function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}

const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
const zoneSaved = zone === document.body.dataset.zone ? Promise.resolve() : post("preferences", { zone }).catch(() => {});
