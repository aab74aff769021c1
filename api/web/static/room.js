// A room's page opens at what needs the reader, and then follows new messages while its end is in view.
"use strict";

const room = $("#room");
const toTheEnd = () => scrollTo(0, document.documentElement.scrollHeight);
const isAtTheEnd = () => scrollY + innerHeight > document.documentElement.scrollHeight - 60;
const asked = new URLSearchParams(location.search);
let wasAtTheEnd = false;

document.addEventListener("opened", () => {
  if ($("#aim")) $("#aim").scrollIntoView({ block: "center" });
  else if (!asked.has("start")) toTheEnd();
  // Or the page would start somewhere else once its messages are read.
  history.replaceState(null, "", room.dataset.address);
});
room.addEventListener("changing", () => (wasAtTheEnd = isAtTheEnd()));
room.addEventListener("changed", () => wasAtTheEnd && toTheEnd());
room.addEventListener("sent", () => (room.dataset.newest ? location.assign(room.dataset.newest) : toTheEnd()));
