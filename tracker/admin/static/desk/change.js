"use strict";

// A folded file's lines are fetched when it is opened. Where that fails, the link leads to a page that says why.

async function showMore(link) {
  if (link.ariaBusy) return;
  link.ariaBusy = "true";
  const reply = await fetch(link.href).catch(() => null);
  const lines = reply?.ok && new DOMParser().parseFromString(await reply.text(), "text/html").querySelector(".code");
  if (lines) return link.replaceWith(...lines.childNodes);
  link.ariaBusy = null;
  link.textContent = "These lines could not be fetched. Open them on their own page.";
  delete link.dataset.more;
}

// A click on a line opens a form under it.

function remarkOn(row, link, template) {
  if (!row.nextElementSibling?.matches("form")) {
    const form = template.content.querySelector("form").cloneNode(true);
    form.action = link.pathname;
    for (const [name, value] of new URLSearchParams(link.search)) {
      form.append(Object.assign(document.createElement("input"), { type: "hidden", name, value }));
    }
    row.after(form);
  }
  row.nextElementSibling.querySelector("textarea").focus();
}

document.addEventListener("toggle", ({ target }) => {
  const link = target.open && target.querySelector(".code > [data-more]:first-child");
  if (link) showMore(link);
}, true);

document.addEventListener("click", (event) => {
  const { target } = event;
  const row = target.closest(".code > div");
  const link = row?.querySelector("b a");
  const template = document.getElementById("new-finding");
  if (target.matches("[data-more]")) {
    event.preventDefault();
    showMore(target);
  } else if (target.matches("[data-discard]")) {
    target.closest("form").remove();
  } else if (link && template && (target === link || getSelection().isCollapsed)) {
    event.preventDefault();
    remarkOn(row, link, template);
  }
});
