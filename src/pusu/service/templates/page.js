"use strict";
// The service does all the scoring and wording. Whatever it sends is put in as text, never as HTML.

const PAUSE_MS = 120; // after a key, before the service is asked
const MOST_IN_A_MENU = 30;
const BASE_RATE = "Nothing is known yet, so this is the base rate.";
const INTERVAL =
  "In brackets is a 90% interval. It is wide where training had few cases like this one, " +
  "and does not allow for changes since.";

const byId = (id) => document.getElementById(id);
let token = "";
let checksum = "";
let fields = []; // for each column: its name and form, its element, and a function that reads it
let timer = 0;
let latest = 0; // the number of the last request, whose answer alone is shown

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// Keeps a right-to-left name from reordering what stands beside it.
const isolated = (text) => element("bdi", {}, text);

async function ask(path, options = {}) {
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(path, { ...options, headers }).catch(() => {
    throw new Error("The service does not answer.");
  });
  if (response.status === 401) {
    byId("login").hidden = false;
    byId("token").focus();
    throw new Error(token ? "That is not the token." : "");
  }
  const content = await response.json();
  if (!response.ok) throw new Error(content.error);
  return content;
}

function showError(error) {
  byId("error").textContent = error.message;
  byId("error").hidden = !error.message;
}

// The form

function controlOf(field) {
  if (field.form === "mail") return element("textarea", { rows: 18, spellcheck: false });
  if (field.form === "text") return element("textarea", { rows: 5, dir: "auto" });
  if (field.form === "date") {
    return element("input", { type: field.has_time ? "datetime-local" : "date" });
  }
  if (field.form === "hours") return element("input", { type: "time" });
  if (field.form === "number" || field.form === "seconds") {
    return element("input", { type: "number", step: "any" });
  }
  if (field.choices?.length && field.choices.length <= MOST_IN_A_MENU && !field.has_others) {
    const sorted = [...field.choices].sort(new Intl.Collator([], { numeric: true }).compare);
    return element("select", {}, new Option("", ""), ...sorted.map((value) => new Option(value, value)));
  }
  return element("input", { type: "text", dir: "auto" });
}

function fieldOf(field, position) {
  const control = controlOf(field);
  control.id = `field-${position}`;
  const unit = field.unit ? ` (${field.unit})` : "";
  const label = element("label", { htmlFor: control.id }, isolated(field.label), isolated(unit));
  const node = element("div", { className: "field" }, label, control);
  node.classList.toggle("wide", control.type === "textarea" || Boolean(field.has_time));

  if (field.choices && control.type === "text") {
    const options = field.choices.map((value) => new Option("", value));
    node.append(element("datalist", { id: `choices-${position}` }, ...options));
    control.setAttribute("list", `choices-${position}`);
  }
  const blank = element("input", { type: "checkbox", ariaLabel: `${field.label} is known to be blank` });
  if (field.may_be_blank) {
    node.append(element("label", { className: "blank muted" }, blank, "known to be blank"));
  }

  // Gives undefined for an unknown value, which JSON leaves out, and null for a blank.
  function read() {
    control.disabled = blank.checked;
    if (blank.checked) return null;
    if (control.validity.badInput) throw new Error(`The value of ${field.label} is incomplete.`);
    if (control.value.trim() === "") return undefined;
    if (control.type === "number") return control.valueAsNumber / (field.percent ? 100 : 1);
    return control.value;
  }
  return { name: field.name, form: field.form, node, read };
}

async function loadForm() {
  const form = await ask("page/form");
  checksum = form.checksum;
  document.title = `${form.target} · pusu`;
  byId("title").replaceChildren("Predicting ", isolated(form.target));
  byId("training").textContent = form.training;
  byId("validation").className = form.validation.tone;
  byId("verdict").textContent = form.validation.headline;
  byId("findings").replaceChildren(...form.validation.details.map((text) => element("li", {}, text)));

  // A model that has only learned has the same columns, and what was typed must stay.
  const columnsOf = (list) => JSON.stringify(list.map((field) => [field.name, field.form]));
  if (columnsOf(form.fields) !== columnsOf(fields)) {
    fields = form.fields.map(fieldOf);
    byId("fields").replaceChildren(...fields.map((field) => field.node));
  }
  byId("login").hidden = true;
  byId("validation").hidden = false;
  byId("workspace").hidden = false;
}

// The answer

function span(className, from, to) {
  const node = element("div", { className });
  node.style.left = `${100 * from}%`;
  node.style.width = `${100 * (to - from)}%`;
  return node;
}

function barItem(name, figure, ...spans) {
  const line = element("div", { className: "line" }, isolated(name), element("span", { className: "figure" }, ...figure));
  return element("li", {}, line, element("div", { className: "track" }, ...spans));
}

function classItem({ label, probability, shown, interval }) {
  const bar = span("bar", 0, probability);
  if (!interval) return barItem(label, [shown], bar);
  const figure = [shown, " ", element("small", {}, `(${interval.shown})`)];
  return barItem(label, figure, bar, span("interval", interval.low, interval.high));
}

function reasonItem(reason, longest) {
  const length = Math.abs(reason.log_odds) / longest / 2;
  const bar = reason.log_odds > 0 ? span("bar", 0.5, 0.5 + length) : span("bar against", 0.5 - length, 0.5);
  return barItem(reason.fact, [reason.shown], bar);
}

function markedText(text, label, longest) {
  const pieces = text.pieces.map((piece) => {
    if (!piece.log_odds) return piece.text;
    const side = piece.log_odds > 0 ? "for" : "against";
    const mark = element("mark", { className: side, title: `${side} ${label}` }, piece.text);
    mark.style.setProperty("--strength", `${12 + (38 * Math.abs(piece.log_odds)) / longest}%`);
    return mark;
  });
  return [
    element("h3", {}, "Telling words in ", isolated(text.label)),
    element("p", { className: "text", dir: "auto" }, ...pieces),
  ];
}

function showAnswer(answer) {
  const [best] = answer.classes;
  // A weak reason gets a short bar, even where it is the strongest.
  const longest = Math.max(1, ...answer.reasons.map((reason) => Math.abs(reason.log_odds)));
  const { count, shown } = answer.others;
  byId("notices").replaceChildren(...answer.notices.map((text) => element("li", {}, text)));
  byId("classes").replaceChildren(...answer.classes.map(classItem));
  byId("others").textContent = count ? `The other ${count === 1 ? "class" : `${count} classes together`}: ${shown}` : "";
  byId("meaning").textContent = best.interval ? INTERVAL : BASE_RATE;
  byId("why").replaceChildren(...(answer.reasons.length ? ["What moves the odds of ", isolated(best.label)] : []));
  byId("reasons").replaceChildren(...answer.reasons.map((reason) => reasonItem(reason, longest)));
  byId("texts").replaceChildren(...answer.texts.flatMap((text) => markedText(text, best.label, longest)));
  byId("brief").replaceChildren(isolated(best.label), `: ${best.shown}`);
}

// An answer to an earlier case must not stand beside this one.
function showNoAnswer(error) {
  for (const id of ["classes", "others", "meaning", "why", "reasons", "texts"]) byId(id).replaceChildren();
  byId("notices").replaceChildren(element("li", {}, error.message));
  byId("brief").textContent = error.message;
}

function currentCase() {
  if (fields[0]?.form === "mail") return fields[0].read() ?? {};
  return Object.fromEntries(fields.map((field) => [field.name, field.read()]));
}

async function update() {
  const number = ++latest;
  try {
    const answer = await ask("page/case", { method: "POST", body: JSON.stringify(currentCase()) });
    if (number !== latest) return;
    showAnswer(answer);
    if (answer.checksum !== checksum) {
      await loadForm();
      updateSoon();
    }
  } catch (error) {
    if (number === latest) showNoAnswer(error);
  }
}

function updateSoon() {
  clearTimeout(timer);
  timer = setTimeout(update, PAUSE_MS);
}

async function start() {
  await loadForm();
  byId("error").hidden = true;
  await update();
}

byId("case").addEventListener("input", updateSoon);
byId("case").addEventListener("reset", updateSoon);
byId("case").addEventListener("submit", (event) => event.preventDefault());
byId("login").addEventListener("submit", (event) => {
  event.preventDefault();
  token = byId("token").value.trim();
  start().then(() => byId("case").elements[0].focus(), showError);
});
start().catch(showError);
