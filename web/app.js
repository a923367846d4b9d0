// The frame: which view and panel are open, the state of the link, and the keys.
import { propose } from "./actions.js";
import { costView } from "./cost.js";
import { moveCursor, restoreFocus } from "./cursor.js";
import { byId, caution, clock, explanation, fill, h, show } from "./dom.js";
import { hostPanel, poolPanel } from "./hosts.js";
import { mapView } from "./map.js";
import { pastView } from "./past.js";
import { go, leadsTo, noPanel, place } from "./place.js";
import { queuesView } from "./queues.js";
import { readinessView } from "./readiness.js";
import { runPanel } from "./run.js";
import { isOver, runsView } from "./runs.js";
import { ask, askAgain, board, followBoard, silence } from "./server.js";
import { useView } from "./use.js";
import { validationPanel } from "./validation.js";

/** @type {Map<string, Part>} */
const views = new Map([
  ["map", mapView],
  ["queues", queuesView],
  ["runs", runsView],
  ["readiness", readinessView],
  ["use", useView],
  ["history", pastView],
  ["cost", costView],
]);
/** @type {[string, Part][]} */
const panels = [
  ["run", runPanel],
  ["pool", poolPanel],
  ["host", hostPanel],
  ["validation", validationPanel],
];
const filterBox = /** @type {HTMLInputElement} */ (byId("filter"));
let cluster = "slipway";
let hasBoard = false;
/** When the page last knew itself to be current. */
let lastLive = 0;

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
  const focus = document.activeElement;
  showView(view, views.get(view));
  const [kind = "", panel] = panels.find(([name]) => place(name)) ?? [];
  showPanel(`${kind}/${place(kind)}`, panel && closable(panel));
  if (focus && !focus.checkVisibility()) restoreFocus({ preventScroll: true });
}

/** @param {Failure | null} failure @param {boolean} isNew The board has changed. */
function takeNews(failure, isNew = false) {
  const isFirst = !hasBoard && !failure;
  hasBoard ||= !failure;
  const outage = failure ?? board.gaps.get("connection") ?? null;
  const state = !outage ? "Live" : failure && failure !== silence ? "Disconnected" : "Out of date";
  if (byId("link").textContent !== state) {
    byId("link").textContent = state;
    if (!outage && !isFirst) askAgain();
  }
  document.body.dataset.link = state;
  if (!outage) lastLive = Date.now();
  // Only an outage is said here. All else is said where it leaves a gap.
  show(byId("problems"), outage, (it) => [
    it &&
      caution(
        explanation(it),
        ".",
        lastLive > 0 && ` The page was last live on ${clock(lastLive)}.`,
      ),
  ]);
  byId("simulated").hidden = !board.totals.get("cluster")?.simulated;
  const parked = [...board.runs.values()].filter((run) => run.status === "AwaitingApproval").length;
  document.title = `${state === "Live" ? "" : "⚠ "}${parked ? `(${parked}) ` : ""}${cluster} · slipway`;
  if (isNew) draw();
  if (isFirst) restoreFocus();
  if (!failure && !byId("cluster").title) introduce();
}

/** After a failure, the next news asks again. */
async function introduce() {
  const about = await ask("about").catch(() => null);
  if (!about) return;
  byId("cluster").textContent = about.cluster;
  byId("cluster").title = `You act as ${about.user}`;
  cluster = about.cluster;
}

/** @param {number} step */
function move(step, toFirst = false) {
  const item = moveCursor(step, { toFirst });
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
    return target === filterBox && ["Enter", "ArrowDown"].includes(key)
      ? () => move(1, true)
      : undefined;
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
  if (!action) return;
  event.preventDefault();
  action();
  restoreFocus();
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

await introduce();
followBoard(takeNews);
