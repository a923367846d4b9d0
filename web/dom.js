// Building the page. Strings always become text nodes, so nothing from the cluster is markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  fill(element, ...children);
  return element;
}

/** @param {string} tag @param {Record<string, string | number>} attributes @param {Child[]} children */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  fill(element, ...children);
  return element;
}

/** @param {Element} parent @param {Child[]} children */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.filter((child) => child !== null && child !== false));
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} label @param {() => void} action */
export function button(label, action, kind = "") {
  const element = h("button", { type: "button", class: kind }, label);
  element.onclick = action;
  return element;
}

/** @type {WeakMap<Element, {key: string, data: string}>} */
const drawn = new WeakMap();

/** What leads to the same place in a part that was drawn again. @param {Element} old @param {Element} part */
function twinOf(old, part) {
  const goal = old.getAttribute("data-go");
  if (goal === null) return part.querySelector(old.tagName) ?? part;
  const all = [part, ...part.querySelectorAll("[data-go][tabindex]")];
  return all.find((it) => it.getAttribute("data-go") === goal) ?? part;
}

/**
 * Gives `parent` a child for each item. Only those whose data has changed are drawn again, so a
 * live update costs little, and leaves the focus and a selection where they are.
 * @template Item
 * @param {Element} parent
 * @param {Item[]} items
 * @param {(item: Item) => string} keyOf
 * @param {(item: Item) => HTMLElement} draw
 */
export function sync(parent, items, keyOf, draw) {
  const before = new Map([...parent.children].map((child) => [drawn.get(child)?.key, child]));
  const focus = document.activeElement;
  /** @type {Element | null} */
  let heir = null;
  const wanted = items.map((item) => {
    const mark = { key: keyOf(item), data: JSON.stringify(item) };
    const old = before.get(mark.key);
    const child = old && drawn.get(old)?.data === mark.data ? old : draw(item);
    drawn.set(child, mark);
    if (focus && old?.contains(focus)) heir = child === old ? focus : twinOf(focus, child);
    return child;
  });
  const kept = new Set(wanted);
  for (const child of before.values()) if (!kept.has(child)) child.remove();
  let place = parent.firstElementChild;
  for (const child of wanted) {
    if (child === place) place = child.nextElementSibling;
    else parent.insertBefore(child, place);
  }
  /** @type {HTMLElement | null} */ (heir)?.focus({ preventScroll: true });
}

/**
 * The same for one value.
 * @template Value
 * @param {Element} parent @param {Value} value @param {(value: Value) => Child[]} draw
 */
export function show(parent, value, draw) {
  sync(
    parent,
    [value],
    () => "",
    (it) => h("div", {}, ...draw(it)),
  );
}

/**
 * A list that draws its first rows, and more as the reader nears its end.
 * @param {AbortSignal} signal @param {() => void} redraw
 */
export function growing(signal, redraw, step = 100) {
  const end = h("p", { class: "quiet" });
  let most = step;
  const observer = new IntersectionObserver((entries) => {
    if (!entries.at(-1)?.isIntersecting || end.textContent === "") return;
    most += step;
    redraw();
  });
  signal.addEventListener("abort", () => observer.disconnect());
  /** @template Item @param {Item[]} items @param {number} needed So many at least. */
  const first = (items, needed = 0) => {
    most = Math.max(most, step * Math.ceil(needed / step));
    end.textContent = items.length > most ? `and ${number(items.length - most)} more` : "";
    // Observing anew reports again, should the end still be in sight.
    observer.unobserve(end);
    observer.observe(end);
    return items.slice(0, most);
  };
  return { end, first };
}

/** @param {string[]} heads */
export function tableHead(heads) {
  return h("thead", {}, h("tr", {}, ...heads.map((text) => h("th", {}, text))));
}

/** @param {Record<string, string>} attributes @param {Child[]} cells */
export function tableRow(attributes, cells) {
  return h("tr", attributes, ...cells.map((cell) => h("td", {}, cell)));
}

/** @param {string[]} heads @param {Child[][]} rows */
export function table(heads, rows) {
  const body = rows.map((row) => tableRow({}, row));
  return h("table", {}, tableHead(heads), h("tbody", {}, ...body));
}

/** @param {string} title @param {Child[]} children */
export function section(title, ...children) {
  return h("section", { "aria-label": title }, h("h3", {}, title), ...children);
}

/** @param {string} text */
export const quiet = (text) => h("p", { class: "quiet" }, text);

/** @param {string} word */
export function badge(word) {
  return h(
    "span",
    { class: "badge", "data-state": word },
    word.replace(/\B[A-Z]/g, (c) => ` ${c.toLowerCase()}`),
  );
}

/** A sentence of the CLI's, whose commands are between backticks. @param {string} text */
export function prose(text) {
  const parts = text.split("`").map((part, index) => (index % 2 ? h("code", {}, part) : part));
  return h("span", {}, ...parts);
}

/** @param {Child[]} words */
export const caution = (...words) => h("p", { class: "complaint" }, ...words);

/** @param {Failure} failure */
export function explanation({ code, what, cause, next }) {
  const why = prose(next ? `${cause}; ${next}` : cause);
  return h("span", { "data-failure": code }, h("b", {}, what), ": ", why);
}

/** For an action that failed. A read that did is a `gap`. @param {Failure} failure */
export const complaint = (failure) => caution(explanation(failure));

/** @param {number} share From 0 to 1. */
export function meter(share) {
  const bar = h("i");
  bar.style.width = `${Math.min(100, 100 * share || 0)}%`;
  return h("span", { class: "meter" }, bar);
}

const numbers = new Intl.NumberFormat("en");
export const number = numbers.format;

/** @param {number} amount @param {string} noun */
export const count = (amount, noun) => `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;

/** In two units from an hour on, as the commands print it. @param {number} seconds */
export function duration(seconds) {
  const [minutes, hours, days] = [60, 3600, 86400].map((unit) => Math.floor(seconds / unit));
  /** @param {number} amount @param {string} unit */
  const rest = (amount, unit) => (amount ? `${amount}`.padStart(2, "0") + unit : "");
  if (days > 0) return `${days}d${rest(hours % 24, "h")}`;
  if (hours > 0) return `${hours}h${rest(minutes % 60, "m")}`;
  return minutes > 0 ? `${minutes}m` : `${Math.max(0, Math.floor(seconds))}s`;
}

/** @param {string} time */
const ageOf = (time) => duration((Date.now() - Date.parse(time)) / 1000);

/** The time since then, which keeps itself current. @param {string} time */
export const age = (time) =>
  h("time", { class: "age", datetime: time, title: time }, time && ageOf(time));

setInterval(() => {
  for (const element of document.querySelectorAll("time.age")) {
    const time = element.getAttribute("datetime");
    if (time && element.textContent !== ageOf(time)) element.textContent = ageOf(time);
  }
}, 5000);

const clocks = new Intl.DateTimeFormat("en-GB", {
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  second: "2-digit",
});

/** In the reader's zone. @param {string | number} time */
export function clock(time) {
  const date = new Date(time);
  return Number.isNaN(date.getTime()) ? "" : clocks.format(date);
}

export const byName = new Intl.Collator("en", { numeric: true }).compare;
