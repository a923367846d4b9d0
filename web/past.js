// The runs that have ended, as `ops ls` lists them, whether or not they are still in the cluster.
import { absence, gap } from "./absence.js";
import { decimal } from "./amounts.js";
import { badge, clock, growing, h, quiet, show, sync, tableHead, tableRow } from "./dom.js";
import { filter, place, toRun } from "./place.js";
import { isOver } from "./runs.js";
import { board, poll } from "./server.js";
import { plainQuote } from "./terminal.js";

/** @param {Summary} run */
const keyOf = (run) => run.id ?? run.uuid ?? "";

/** @param {Summary} run */
const wordsOf = (run) => [
  run.name,
  run.namespace,
  run.submitter,
  run.queue,
  run.status,
  run.reason,
  run.device,
  run.project,
  ...run.tags,
];

/** @param {Summary & {open: boolean}} run */
function rowOf(run) {
  const unknown = () => h("span", { class: "quiet" }, "unknown");
  const message = plainQuote(run.message);
  // Nobody saw its last attempt end, so that is not among its hours.
  const seconds = run.status === "Unknown" ? null : run.chip_seconds;
  const cells = [
    h("span", { class: "name", title: `${run.namespace}/${run.name}` }, run.name),
    badge(run.status),
    run.finished ? clock(run.finished) : unknown(),
    seconds === null ? unknown() : decimal(seconds / 3600),
    run.device,
    run.restarts === null ? unknown() : `${run.restarts}`,
    run.submitter ?? unknown(),
    h("span", { title: message, class: "quiet" }, message),
  ];
  return tableRow({ ...toRun(keyOf(run)), "data-item": "", "aria-current": `${run.open}` }, cells);
}

/** @type {Part} */
export function pastView(root, signal) {
  const heads = [
    "Run",
    "Status",
    "Ended",
    "Chip-hours",
    "Device",
    "Restarts",
    "Submitter",
    "Message",
  ];
  const [body, foot] = [h("tbody"), h("div")];
  const list = growing(signal, update);
  root.append(h("table", { class: "past card" }, tableHead(heads), body), list.end, foot);
  /** @type {{past?: {runs: Summary[], gaps: Failure[]}, failure?: Failure}} */
  let now = {};

  function update() {
    const passes = filter();
    const ended = now.past?.runs.filter(isOver) ?? [];
    const runs = ended.filter((run) => passes(() => wordsOf(run)));
    const open = place("run");
    const needed = runs.findLastIndex((run) => keyOf(run) === open);
    const rows = list.first(runs, needed + 1).map((run) => ({ ...run, open: keyOf(run) === open }));
    sync(body, rows, keyOf, rowOf);
    const [failure, ...more] = [
      now.failure,
      board.gaps.get("runs"),
      ...(now.past?.gaps ?? []),
    ].flatMap((it) => it ?? []);
    const lacks = { shown: runs.length, hidden: ended.length - runs.length, failure };
    show(foot, [lacks, more, !now.past], () =>
      now.past || now.failure
        ? [...absence({ ...lacks, none: "No run has ended." }), ...more.map(gap)]
        : [quiet("Reading the history…")],
    );
  }

  poll(
    "history",
    {},
    { signal, every: () => 15000 },
    (/** @type {typeof now.past} */ past) => {
      now = { past };
      update();
    },
    (failure) => {
      now.failure = failure;
      update();
    },
  );
  return update;
}
