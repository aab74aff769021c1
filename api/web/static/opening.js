// Fills the empty page that an address gives with the real one, which only a request with the key can get.
"use strict";

const scrollName = `attention-scroll ${location.href}`;

function offer(section, action) {
  $(".door").hidden = section.hidden = false;
  $("button", section).onclick = ({ clientX: x, clientY: y }) => {
    noteTap({ x, y, buttons: [] });
    action();
  };
}

async function show(page) {
  // Scripts that were parsed apart from the document do not run.
  const loaded = $$("script", page.head).filter(({ src }) => !src.includes("/common.js")).map((each) => {
    const script = Object.assign(document.createElement("script"), { src: each.getAttribute("src"), async: false });
    return new Promise((resolve) => (document.head.appendChild(script).onload = resolve));
  });
  document.title = page.title;
  document.body = page.body;
  document.body.inert = true;
  await Promise.all(loaded);
  document.body.inert = false;
  if (performance.getEntriesByType("navigation")[0]?.type !== "navigate") scrollTo(0, forThisTab.getItem(scrollName));
  addEventListener("pagehide", () => forThisTab.setItem(scrollName, scrollY));
  document.dispatchEvent(new Event("opened"));
  document.documentElement.dataset.opened = performance.now();
}

async function openPage() {
  await zoneSaved;
  const response = await send(location.href, { headers: { Accept: "text/html" } });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const { account, name, words } = page.body.dataset;
  if (!words) throw new Error("A proxy answered for the ledger.");
  // A window stays with its person. Only a press here, or a sign-in in this very window, changes that.
  if (account && account !== (forThisTab.getItem(accountName) ?? account)) {
    $("#person").textContent = name;
    return offer($("#changed"), () => {
      forThisTab.setItem(accountName, account);
      location.replace("inbox");
    });
  }
  if (account) forThisTab.setItem(accountName, account);
  await show(page);
}

openPage().catch(() => offer($("#unreachable"), () => location.reload()));

// Another window has signed in or out, perhaps while this page lay in the browser's history.
function checkKey() {
  if ((lasting.getItem(keyName) ?? "") === key) return;
  document.body.hidden = true;
  location.reload();
}
for (const name of ["storage", "pageshow"]) addEventListener(name, checkKey);
