// The frame: which view and panel are open, the state of the link, and the keys.
import { propose } from "./actions.js";
import { byId, caution, complaint, fill, h, show } from "./dom.js";
import { mapView, poolPanel } from "./map.js";
import { go, leadsTo, noPanel, place } from "./place.js";
import { queuesView } from "./queues.js";
import { readinessView } from "./readiness.js";
import { runPanel } from "./run.js";
import { isOver, runsView } from "./runs.js";
import { ask, board, followBoard } from "./server.js";
import { useView } from "./use.js";
import { validationPanel } from "./validation.js";

/** @type {Map<string, Part>} */
const views = new Map([
  ["map", mapView],
  ["queues", queuesView],
  ["runs", runsView],
  ["readiness", readinessView],
  ["use", useView],
]);
/** @type {[string, Part][]} */
const panels = [
  ["run", runPanel],
  ["pool", poolPanel],
  ["validation", validationPanel],
];
const filterBox = /** @type {HTMLInputElement} */ (byId("filter"));
let cluster = "slipway";
let hasBoard = false;

/** Holds one part at a time, and makes a new one when the key changes. @param {HTMLElement} root */
function slot(root) {
  let present = { key: "", life: new AbortController(), update: () => {} };
  /** @param {string} key @param {Part | undefined} part */
  return (key, part) => {
    if (key !== present.key) {
      present.life.abort();
      fill(root);
      root.scrollTop = 0;
      const life = new AbortController();
      present = { key, life, update: part?.(root, life.signal) ?? (() => {}) };
    }
    root.hidden = !part;
    present.update();
  };
}

const showView = slot(byId("view"));
const showPanel = slot(byId("detail"));

/** @type {(part: Part) => Part} */
const closable = (part) => (root, signal) => {
  root.append(
    h(
      "button",
      { type: "button", class: "close", "aria-label": "Close", ...leadsTo(noPanel) },
      "×",
    ),
  );
  return part(root, signal);
};

function draw() {
  const view = views.has(place("view")) ? place("view") : "map";
  for (const tab of byId("tabs").children)
    tab.setAttribute("aria-current", `${tab.textContent === view}`);
  if (filterBox.value !== place("filter")) filterBox.value = place("filter");
  if (!hasBoard) return;
  showView(view, views.get(view));
  const [kind = "", panel] = panels.find(([name]) => place(name)) ?? [];
  showPanel(`${kind}/${place(kind)}`, panel && closable(panel));
}

/** @param {Failure | null} failure */
function takeNews(failure) {
  hasBoard ||= !failure;
  const state = failure
    ? "Disconnected"
    : board.problems.has("connection")
      ? "Out of date"
      : "Live";
  if (byId("link").textContent !== state) byId("link").textContent = state;
  document.body.dataset.link = state;
  // A team's members may not list the records, so that is said only where they would be.
  const problems = [...board.problems].filter(([subject]) => subject !== "validations");
  show(byId("problems"), failure ?? problems.map(([, text]) => text), (it) =>
    Array.isArray(it) ? it.map((text) => caution(text)) : [complaint(it)],
  );
  byId("simulated").hidden = ![...board.pools.values()].some((pool) => pool.simulated);
  const parked = [...board.runs.values()].filter((run) => run.status === "AwaitingApproval").length;
  document.title = `${state === "Live" ? "" : "⚠ "}${parked ? `(${parked}) ` : ""}${cluster} · slipway`;
  draw();
}

/** @param {number} step */
function move(step) {
  const items = [
    .../** @type {NodeListOf<HTMLElement>} */ (byId("view").querySelectorAll("[data-item]")),
  ];
  const index = items.findIndex((item) => item.contains(document.activeElement));
  const item = items[index < 0 ? 0 : index + step];
  item?.focus();
  if (!byId("detail").hidden && place("view") !== "use") follow(item, true);
}

/** @param {EventTarget | null | undefined} target */
function follow(target, replace = false) {
  const changes = target instanceof Element && target.closest("[data-go]")?.getAttribute("data-go");
  if (changes) go(JSON.parse(changes), { replace });
}

function switchTheme() {
  const root = document.documentElement.dataset;
  const isDark = root.theme
    ? root.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = isDark ? "light" : "dark";
  localStorage.setItem("theme", root.theme);
}

function showKeys() {
  /** @type {HTMLDialogElement} */ (byId("keys")).showModal();
}

/** @param {KeyboardEvent} event @returns {(() => void) | undefined} */
function actionOf({ key, target }) {
  if (target instanceof HTMLInputElement) {
    if (key === "Escape") return () => target.blur();
    return target === filterBox && ["Enter", "ArrowDown"].includes(key) ? () => move(1) : undefined;
  }
  const run = board.runs.get(place("run"));
  const view = [...views.keys()][Number(key) - 1];
  if (view) return () => go({ view });
  if (
    key === "Enter" &&
    !(
      target instanceof HTMLButtonElement ||
      (target instanceof Element && target.matches("summary"))
    )
  )
    return () => follow(target);
  if (key === "Escape") return () => go(byId("detail").hidden ? { filter: "" } : noPanel);
  if (key === "a" && run?.status === "AwaitingApproval") return () => propose("approve", run);
  if (key === "x" && run && !isOver(run)) return () => propose("stop", run);
  return {
    "/": () => filterBox.select(),
    j: () => move(1),
    k: () => move(-1),
    t: switchTheme,
    "?": showKeys,
  }[key];
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]"))
    return;
  const action = actionOf(event);
  if (action) event.preventDefault();
  action?.();
});
addEventListener("click", (event) => follow(event.target));
addEventListener("hashchange", draw);
filterBox.oninput = () => go({ filter: filterBox.value }, { replace: true });
byId("theme").onclick = switchTheme;
byId("show-keys").onclick = showKeys;
document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
fill(
  byId("tabs"),
  ...[...views.keys()].map((view) => h("button", { type: "button", ...leadsTo({ view }) }, view)),
);
draw();

const about = await ask("about");
cluster = about.cluster;
byId("cluster").textContent = cluster;
byId("cluster").title = `You act as ${about.user}`;
followBoard(takeNews);
