// What a person types into a form is kept in this tab until Baton has taken it, so it outlives an expired login, a
// failed request and a look at another page. It is theirs alone: logging out, or another person's login, drops it.

const { person, answer } = document.body.dataset;
const TEXT = "textarea[name], input:is([type='text'], [type='email'], [type='url'])";
const TICK = "[type='checkbox'], [type='radio']";
const STAGES = "[data-stages]";
const here = location.pathname + location.search;
// For each form that is watched: its key, what its fields held `before` any typing, and what was left `unplaced`.
const watched = new Map();

// By key: the `page` of a form, its changed `fields`, and whether it `isSent`.
const stored = JSON.parse(sessionStorage.getItem("drafts"));
const drafts = stored && (stored.person === person || !person) ? stored.drafts : {};

function store() {
  sessionStorage.setItem("drafts", JSON.stringify({ person: person || stored?.person, drafts }));
}

function forget(key) {
  delete drafts[key];
  store();
}

// The policy editor adds and moves rows, so it counts as one field, whose value is its HTML.

function fieldsOf(form) {
  const all = form.querySelectorAll(`${TEXT}, ${TICK}, ${STAGES}, select, [type='number']`);
  const own = [...all].filter((field) => !field.parentNode.closest(STAGES));
  return new Map(own.map((field) => [field.matches(TICK) ? `${field.name}=${field.value}` : (field.name ?? STAGES), field]));
}

function read(field) {
  if (!field.matches(STAGES)) return field.matches(TICK) ? field.checked : field.value;
  for (const each of field.querySelectorAll("input, textarea, option")) {
    if (each.matches("option")) each.defaultSelected = each.selected;
    else if (each.matches(TICK)) each.defaultChecked = each.checked;
    else each.defaultValue = each.value;
  }
  return field.innerHTML;
}

function write(field, value) {
  field[field.matches(STAGES) ? "innerHTML" : field.matches(TICK) ? "checked" : "value"] = value;
}

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// `unplaced` are changes that could not be put back. Their texts are shown, to be copied.
function notice(words, unplaced, discard) {
  const texts = unplaced.filter((change) => change.isText && change.value);
  const boxes = texts.map(({ value }) => make("textarea", { value, readOnly: true, ariaLabel: "What you wrote" }));
  const button = make("button", { type: "button", className: "plain" }, "Discard it");
  const shown = make("div", { className: "notice draft" }, make("p", {}, `${words} `, button), ...boxes);
  button.addEventListener("click", () => {
    shown.remove();
    discard();
  });
  return shown;
}

function restore(form, key) {
  const fields = fieldsOf(form);
  const { before, unplaced } = watched.get(form);
  for (const [name, change] of Object.entries(drafts[key].fields)) {
    // Putting it over what somebody else has written since would undo their edit unseen.
    if (before[name] === change.was && !fields.get(name).disabled) write(fields.get(name), change.value);
    else unplaced.set(name, change);
  }
  const words = unplaced.size ? "This form has changed, so not all of your unsent text could be put back." : "Your unsent text is back.";
  form.prepend(notice(words, [...unplaced.values()], () => {
    unplaced.clear();
    fields.forEach((field, name) => write(field, before[name]));
    forget(key);
  }));
}

function watch(form) {
  if (!person || form?.method !== "post" || watched.has(form) || !form.querySelector(`${TEXT}, ${STAGES}`)) return;
  // Else the browser would put the text back by itself, for whoever presses Back.
  form.autocomplete = "off";
  const action = form.getAttribute("action");
  const line = [...form.querySelectorAll("[type='hidden']:is([name='path'], [name='line'], [name='side'])")];
  const key = JSON.stringify([action ?? here, form.getAttribute("id"), ...line.map((field) => field.value)]);
  const before = Object.fromEntries([...fieldsOf(form)].map(([name, field]) => [name, read(field)]));
  watched.set(form, { key, before, unplaced: new Map(), page: action ? location.pathname : here });
  if (!drafts[key]) return;
  // A form that was refused comes back filled in.
  if (drafts[key].isSent) for (const [name, { was }] of Object.entries(drafts[key].fields)) before[name] = was;
  else restore(form, key);
}

function save({ target }) {
  const form = target.closest("form");
  if (!watched.has(form)) return;
  const { key, before, unplaced, page } = watched.get(form);
  if (target.matches("[data-discard]")) return forget(key);
  const changes = [...fieldsOf(form)]
    .map(([name, field]) => [name, { was: before[name], value: read(field), isText: field.matches(TEXT) }])
    .filter(([, { was, value }]) => was !== value);
  drafts[key] = { page, fields: Object.fromEntries([...unplaced, ...changes]) };
  if (changes.length || unplaced.size) store();
  else forget(key);
}

for (const [key, draft] of Object.entries(drafts)) {
  if (draft.isSent && answer === "taken") delete drafts[key];
  else if (answer !== "refused") draft.isSent = false;
}
store();
for (const form of document.forms) watch(form);

// Some forms are gone when their page is opened again, such as one under a line of a diff.
const keys = [...watched.values()].map(({ key }) => key);
for (const [key, { page, fields, isSent }] of Object.entries(drafts)) {
  if (person && !isSent && !keys.includes(key) && [here, location.pathname].includes(page)) {
    document.querySelector("main").prepend(notice("You wrote this here, and it was not sent.", Object.values(fields), () => forget(key)));
  }
}

addEventListener("focusin", ({ target }) => watch(target.closest?.("form")));
addEventListener("input", save);
addEventListener("change", save);
addEventListener("click", (event) => event.target.matches(`${STAGES} button, [data-discard]`) && save(event));

// Logging out leaves nothing behind, in this tab or in another.

// A page that the browser kept for Back may be from before that.
addEventListener("pageshow", ({ persisted }) => persisted && person && location.reload());

const logouts = new BroadcastChannel("logouts");
logouts.addEventListener("message", () => {
  sessionStorage.clear();
  if (person) location.replace(document.querySelector(".brand").href);
});

addEventListener("submit", ({ target }) => {
  if (target.matches("[data-logout]")) {
    sessionStorage.clear();
    // Only then has the login ended.
    return addEventListener("pagehide", () => logouts.postMessage(null));
  }
  for (const [form, { key }] of watched) if (drafts[key]) drafts[key].isSent = form === target;
  store();
});
