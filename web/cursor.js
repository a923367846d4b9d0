// The keyboard's place in each view, which outlasts a redraw, a panel and a reload.
import { byId } from "./dom.js";
import { place } from "./place.js";

const slot = () => `cursor/${place("view") || "map"}`;

/** An item is known by where it leads. @param {Element} item */
const keyOf = (item) => item.getAttribute("data-go") ?? "";

/** The key of the item that the keyboard was last on. */
export const cursor = () => sessionStorage.getItem(slot());

const items = () => [
  .../** @type {NodeListOf<HTMLElement>} */ (byId("view").querySelectorAll("[data-item]")),
];

/** @param {HTMLElement[]} all */
function currentOf(all) {
  const key = cursor();
  const open = all.filter((item) => item.getAttribute("aria-current") === "true");
  return (
    all.find((item) => item.contains(document.activeElement)) ??
    (open.length ? open : all).find((item) => keyOf(item) === key) ??
    open.at(0)
  );
}

/** Goes `step` items on, or to the first. @param {number} step */
export function moveCursor(step, { toFirst = false } = {}) {
  const all = items();
  const current = toFirst ? undefined : currentOf(all);
  const item = current ? all.at(Math.max(0, all.indexOf(current) + step)) : all.at(0);
  // A narrow window hides the view behind a panel, and a hidden item takes no focus.
  if (item) sessionStorage.setItem(slot(), keyOf(item));
  item?.focus();
  return item;
}

/** Gives the focus back to the current item, unless something in sight has it. */
export function restoreFocus({ preventScroll = false } = {}) {
  const [view, detail, focus] = [byId("view"), byId("detail"), document.activeElement];
  const isAdrift = [document.body, view, detail, null].some((it) => it === focus);
  if (!isAdrift && focus?.checkVisibility()) return;
  const heir = view.checkVisibility() ? (currentOf(items()) ?? view) : detail;
  heir.focus({ preventScroll });
}

byId("view").addEventListener("focusin", ({ target }) => {
  const item = target instanceof Element && target.closest("[data-item]");
  if (item) sessionStorage.setItem(slot(), keyOf(item));
});
