// An installed app has no address bar, and on an iPhone no share in the browser's session.
"use strict";

$("#paste").addEventListener("submit", (event) => {
  event.preventDefault();
  location.assign(`sign-in#${$("#paste input").value.trim().split("#").pop()}`);
});
