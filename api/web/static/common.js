// What every page uses: the session's key, requests and the toast. The other scripts share its top-level names.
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

// A browser that blocks other sites' cookies gives a frame no storage. The frame's name still outlives its pages.
function storage(kind) {
  try {
    return window[kind];
  } catch {
    const kept = () => new URLSearchParams(window.name);
    const change = (how) => (...given) => {
      const items = kept();
      items[how](...given);
      window.name = items;
    };
    return { getItem: (name) => kept().get(name), setItem: change("set"), removeItem: change("delete") };
  }
}
const [lasting, forThisTab] = ["localStorage", "sessionStorage"].map(storage);

// By folder, since a proxy may serve several ledgers on one origin.
const folder = new URL(".", location).pathname;
const [keyName, accountName, tapName] = ["key", "account", "tap"].map((name) => `attention-${name} ${folder}`);
// Read once, so that a page can never use a session that began after it did.
const key = lasting.getItem(keyName) ?? "";

const send = (path, options = {}) =>
  fetch(path, { signal: AbortSignal.timeout(20000), ...options, headers: { ...options.headers, "X-Attention-Key": key } });

async function request(path, options, read = (response) => response.text()) {
  let response;
  try {
    response = await send(path, options);
    if (response.ok) return await read(response);
  } catch {
    throw new Refused();
  }
  if (response.status === 401) location.reload();
  throw new Refused(await response.json().catch(() => ({})));
}

async function post(path, fields) {
  const headers = { "Content-Type": "application/json", "X-Attention-Panel": top === self ? "top" : "framed" };
  return JSON.parse(await request(path, { method: "POST", headers, body: JSON.stringify(fields) }));
}

// Where the last tap was, and which buttons were there then. It outlives the page, since a tap can open another.
let lastTap = JSON.parse(forThisTab.getItem(tapName));

function noteTap(tap) {
  lastTap = tap;
  forThisTab.setItem(tapName, JSON.stringify(tap));
}

// A toast takes the taps that land on it. One that invites a tap stays until there is one, here or elsewhere.
function toast(text, { failed = false, undo } = {}) {
  const note = document.createElement("p");
  note.className = failed ? "failed" : undo ? "" : "brief";
  note.append(text);
  if (undo) {
    const button = note.appendChild(document.createElement("button"));
    button.append(words.undo);
    button.onclick = () => undo().then(() => toast(words.undone), complain);
  }
  $("#toast").classList.toggle("high", lastTap?.y > innerHeight - 220);
  $("#toast").replaceChildren(note);
  if (!failed && !undo) setTimeout(() => note.remove(), 3500);
}

const complain = (error) => toast(error.message, { failed: true });

function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}

const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
const zoneSaved = zone === document.body.dataset.zone ? Promise.resolve() : post("preferences", { zone }).catch(() => {});
