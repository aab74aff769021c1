// One stream keeps the badge, and on the inbox page its rows, up to date.
"use strict";

const SILENCE = 40000;
const plainTitle = document.title.replace(/^\(\d+\) /, "");
// A browser opens only six connections to a host, so tabs in the background take the badge from the newest stream.
const tabs = new BroadcastChannel(`${folder} ${document.body.dataset.account}`);
let source, timer, connectedAt, failures = 0;

function showBadge(badge) {
  if (badge > Number($("#badge").textContent)) $("#announcer").textContent = words.badge.replace("#", badge);
  document.title = badge ? `(${badge}) ${plainTitle}` : plainTitle;
  navigator.setAppBadge?.(badge).catch(() => {});
  Object.assign($("#badge"), { textContent: badge, hidden: !badge });
}

function after(delay, action) {
  clearTimeout(timer);
  timer = setTimeout(action, delay);
}

function disconnect() {
  clearTimeout(timer);
  source?.abort();
  source = null;
}

function lost() {
  disconnect();
  $("#offline p").hidden = false;
  after(Math.min(500 * 2 ** failures++, 5000) * (1 + Math.random() / 2), connect);
}

function showFrame(frame) {
  failures = 0;
  $("#offline p").hidden = true;
  after(SILENCE, lost);
  if (frame.badge !== null) showBadge(frame.badge);
  if (frame.rows !== null) document.dispatchEvent(new CustomEvent("rows", { detail: frame }));
  tabs.postMessage({ connectedAt, badge: frame.badge });
}

// An EventSource cannot send the key. Each frame is one line of data.
async function readFrames(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", chunk; !(chunk = await reader.read()).done; ) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop();
    for (const line of lines) if (line.startsWith("data:")) showFrame(JSON.parse(line.slice(5)));
  }
}

async function connect() {
  disconnect();
  connectedAt = Date.now();
  const query = new URLSearchParams($("#list") ? `${location.search}&rows=true` : "");
  query.set("looking", !document.hidden);
  const { signal } = (source = new AbortController());
  after(SILENCE, lost);
  await request(`stream?${query}`, { signal }, readFrames).catch(() => {});
  if (!signal.aborted) lost();
}

tabs.onmessage = ({ data }) => {
  if (!document.hidden || data.connectedAt <= connectedAt && source) return;
  disconnect();
  if (data.badge !== null) showBadge(data.badge);
  after(data.leaving ? 1000 + Math.random() * 1000 : SILENCE, connect);
};

addEventListener("pagehide", () => {
  if (source) tabs.postMessage({ connectedAt, badge: null, leaving: true });
  disconnect();
});
document.addEventListener("opened", connect);
addEventListener("pageshow", ({ persisted }) => persisted && connect());
addEventListener("online", connect);
addEventListener("offline", lost);
// A phone that slept may hold a stream that only looks alive. And pushes go on once the page is hidden.
document.addEventListener("visibilitychange", () => (source || !document.hidden) && connect());
