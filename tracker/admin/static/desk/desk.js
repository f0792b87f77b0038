"use strict";

// An element with `data-live` is replaced by the one with its id at that address, every `data-every` seconds.

// By element, the id of the notice that says why it could not be replaced.
const troubles = new Map();

async function ask(url) {
  // The only redirect is to the login.
  const reply = await fetch(url, { redirect: "manual" });
  if (reply.type === "opaqueredirect") return { trouble: "expired" };
  const person = reply.headers.get("Baton-Person");
  if (person && person !== document.body.dataset.person) {
    location.replace(document.querySelector(".brand").href);
    return {};
  }
  if (!reply.ok) return { trouble: [403, 404].includes(reply.status) ? "gone" : "offline" };
  // Logging in again, in another tab, changes the token that this page's forms must send.
  const token = document.cookie.match(/(?:^|; )csrftoken=(\w+)/)?.[1];
  if (token) for (const input of document.getElementsByName("csrfmiddlewaretoken")) input.value = token;
  return { page: new DOMParser().parseFromString(await reply.text(), "text/html") };
}

async function refresh(id) {
  const { page, trouble } = await ask(document.getElementById(id).dataset.live).catch(() => ({ trouble: "offline" }));
  troubles.set(id, trouble);
  for (const notice of document.getElementById("trouble").children) notice.hidden = ![...troubles.values()].includes(notice.id);
  const fresh = page?.getElementById(id);
  if (!fresh) return;
  const old = document.getElementById(id);
  const focused = old.contains(document.activeElement) && document.activeElement.getAttribute("href");
  if (page.title) document.title = page.title;
  // Someone who has scrolled up in a log is reading it.
  if (old.querySelector(".log")?.scrollTop < -8) return;
  if (!old.isEqualNode(fresh)) old.replaceWith(fresh);
  if (focused) [...fresh.querySelectorAll("a")].find((link) => link.getAttribute("href") === focused)?.focus();
}

async function keepCurrent(id, atOnce) {
  for (let element; (element = document.getElementById(id)).dataset.live; atOnce = false) {
    if (!atOnce) await new Promise((wake) => setTimeout(wake, 1000 * (element.dataset.every ?? 5)));
    // The queue goes on in a hidden tab, whose title shows the count.
    if (atOnce || !document.hidden || id === "queue") await refresh(id);
  }
}

for (const element of document.querySelectorAll("[data-live]")) keepCurrent(element.id, "atOnce" in element.dataset);
// The login may have changed while this tab was hidden.
document.addEventListener("visibilitychange", () => {
  if (!document.hidden && document.body.dataset.person) refresh("waiting-count");
});

// The policy editor. Stages are sent with their place in the list, and participants in the order of their boxes.

function numberStages(editor) {
  editor.querySelectorAll("ol [name$='-ORDER']").forEach((input, index) => (input.value = index + 1));
}

function editStages(editor, button) {
  const stage = button.closest("li");
  if ("addStage" in button.dataset) {
    const total = editor.querySelector("[name$='-TOTAL_FORMS']");
    const blank = editor.querySelector("template").innerHTML.replaceAll("__prefix__", total.value++);
    editor.querySelector("ol").insertAdjacentHTML("beforeend", blank);
  } else if ("removeStage" in button.dataset) {
    stage.querySelector("[name$='-DELETE']").value = "on";
    stage.querySelectorAll("[type='number']").forEach((input) => (input.disabled = true));
    stage.hidden = true;
    editor.querySelector("ol").append(stage);
  } else {
    const shown = [...editor.querySelectorAll("ol > li:not([hidden])")];
    shown[shown.indexOf(stage) - 1]?.before(stage);
  }
  numberStages(editor);
}

function keepTickedFirst(box) {
  const chip = box.closest("label");
  const unticked = [...chip.parentNode.children].find((other) => other !== chip && !other.control.checked);
  chip.parentNode.insertBefore(chip, unticked ?? null);
  box.focus();
}

let sent = null;
let sentAt = 0;
addEventListener("pageshow", () => (sent = null));

document.addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  // A double click must not send a form twice.
  if (sent === event.target && event.timeStamp - sentAt < 5000) event.preventDefault();
  sent = event.target;
  sentAt = event.timeStamp;
});

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-filters] select")) target.form.requestSubmit();
  if (target.matches(".chips input")) keepTickedFirst(target);
});

document.addEventListener("click", async ({ target }) => {
  if (target.matches("[data-stages] button")) editStages(target.closest("[data-stages]"), target);
  if (target.matches("[data-reload]")) location.assign(location.pathname);
  if (target.matches("[data-copy]")) {
    const secret = target.previousElementSibling;
    getSelection().selectAllChildren(secret);
    await navigator.clipboard?.writeText(secret.textContent);
    target.textContent = navigator.clipboard ? "Copied" : "Selected";
  }
});

// Reloading a page that shows a secret must not make another.
const leaveTo = document.querySelector("[data-leave-to]")?.dataset.leaveTo;
if (leaveTo) history.replaceState(null, "", leaveTo);
