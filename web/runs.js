// The list of runs, and what the other views share of it.
import { absence } from "./absence.js";
import { cursor } from "./cursor.js";
import { age, badge, count, growing, h, show, sync, tableHead, tableRow } from "./dom.js";
import { filter, place, toRun } from "./place.js";
import { board } from "./server.js";

/** What asks for the reader comes first. */
const statuses = [
  "AwaitingApproval",
  "Stalled",
  "Running",
  "Starting",
  "Provisioning",
  "Queued",
  "Suspended",
];

/** @param {{status: string}} run */
export const isOver = (run) => !statuses.includes(run.status);

/** @param {Run} run */
export const holdsQuota = (run) => ["Running", "Starting", "Provisioning"].includes(run.status);

/** A stalled run is Running, but must not look well. @param {Run} run */
export const stateOf = (run) => (run.reason === "Stalled" ? run.reason : run.status);

/** @param {Run} run */
export const wordsOf = (run) => [
  run.name,
  run.namespace,
  run.submitter,
  run.queue,
  run.status,
  run.reason,
  run.device,
  run.priority,
];

/** @param {string} one @param {string} other */
const compare = (one, other) => Number(one > other) - Number(one < other);

/** @param {Run} run */
const positionOf = (run) => board.places.get(run.id)?.position ?? Number.MAX_SAFE_INTEGER;

/** By the places that `workload why` gives, and then by age. @param {Run} one @param {Run} other */
export function byPlace(one, other) {
  return (
    positionOf(one) - positionOf(other) ||
    compare(one.created, other.created) ||
    compare(one.id, other.id)
  );
}

/** @type {Map<string, number>} */
const colours = new Map();

/** A run takes the colour that is least in use, and keeps it in every view. @param {string | null} id */
export function colourOf(id) {
  if (!id || !board.runs.has(id)) return "stranger";
  if (!colours.has(id)) {
    const uses = new Array(8).fill(0);
    for (const [other, colour] of colours) {
      const run = board.runs.get(other);
      if (!run) colours.delete(other);
      else if (holdsQuota(run)) ++uses[colour];
    }
    colours.set(id, uses.indexOf(Math.min(...uses)));
  }
  return `colour-${colours.get(id)}`;
}

/** @param {Occupant} occupant */
export function nameTag({ id, name }) {
  const dot = h("i", { class: `dot ${colourOf(id)}` });
  const stall = board.runs.get(id ?? "")?.reason === "Stalled" && badge("Stalled");
  return h("span", { class: "name", title: name, ...(id ? toRun(id) : {}) }, dot, stall, name);
}

/** @param {Run} run */
export function sizeOf(run) {
  return run.device ? `${run.slices} × ${run.device}` : count(run.hosts, "host");
}

/** @param {Run} one @param {Run} other */
function inOrder(one, other) {
  const [a, b] = [one, other].map((run) =>
    isOver(run) ? statuses.length : statuses.indexOf(stateOf(run)),
  );
  if (a !== b) return a - b;
  return one.status === "Queued"
    ? byPlace(one, other)
    : compare(other.since, one.since) || compare(one.id, other.id);
}

/** @param {Run & {open: boolean}} run */
function rowOf(run) {
  const cells = [
    h(
      "span",
      { class: "name", title: `${run.namespace}/${run.name}` },
      h("i", { class: `dot ${holdsQuota(run) ? colourOf(run.id) : ""}` }),
      run.name,
    ),
    badge(stateOf(run)),
    age(run.since),
    sizeOf(run),
    run.queue,
    run.priority,
    run.submitter,
    h("span", { title: run.message, class: "quiet" }, `${run.reason}: ${run.message}`),
  ];
  return tableRow({ ...toRun(run.id), "data-item": "", "aria-current": `${run.open}` }, cells);
}

/** @type {Part} */
export function runsView(root, signal) {
  const heads = ["Run", "Status", "For", "Size", "Queue", "Priority", "Submitter", "Message"];
  const body = h("tbody");
  const none = h("div");
  const list = growing(signal, update);
  root.append(h("table", { class: "runs card" }, tableHead(heads), body), list.end, none);
  function update() {
    const passes = filter();
    const runs = [...board.runs.values()].filter((run) => passes(() => wordsOf(run))).sort(inOrder);
    const open = place("run");
    const key = cursor();
    const needed = runs.findLastIndex((run) => run.id === open || key?.includes(`"${run.id}"`));
    sync(
      body,
      list.first(runs, needed + 1).map((run) => ({ ...run, open: run.id === open })),
      (run) => run.id,
      rowOf,
    );
    const hidden = board.runs.size - runs.length;
    show(none, { shown: runs.length, hidden, failure: board.gaps.get("runs") }, (it) =>
      absence({ ...it, none: "There are no runs." }),
    );
  }
  return update;
}
