"use strict";

const secret = location.hash.slice(1);

function showRefusal(error) {
  if (error.status !== 404) return complain(error);
  $("#offer").hidden = true;
  $("#spent").hidden = false;
}

post("whose-link", { secret }).then(({ name }) => {
  $("#person").textContent = name;
  $("#offer").hidden = false;
  $("#enter").focus();
}, showRefusal);

$("#enter").addEventListener("click", async (event) => {
  if (!event.isTrusted) return;
  $("#enter").disabled = true;
  noteTap({ x: event.clientX, y: event.clientY, buttons: [] });
  try {
    const [, session] = await Promise.all([zoneSaved, post("sign-in", { secret })]);
    lasting.setItem(keyName, session.key);
    forThisTab.removeItem(accountName);
    location.replace("inbox");
  } catch (error) {
    $("#enter").disabled = false;
    showRefusal(error);
  }
});

// A second link, pasted over the first, differs only in its fragment.
addEventListener("hashchange", () => location.reload());
