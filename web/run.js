// One run, present or past: why it is where it is, its attempts, its log and what it resolved to.
import { gap, gapForRun, labelled } from "./absence.js";
import { propose } from "./actions.js";
import { decimal, money } from "./amounts.js";
import { attemptsOf } from "./attempts.js";
import {
  age,
  badge,
  button,
  clock,
  count,
  h,
  number,
  prose,
  quiet,
  section,
  show,
  table,
} from "./dom.js";
import { logsOf } from "./logs.js";
import { place, toPool } from "./place.js";
import { reviewOf } from "./review.js";
import { isOver, sizeOf, stateOf } from "./runs.js";
import { board, poll } from "./server.js";
import { stacksOf } from "./stacks.js";
import { plainQuote } from "./terminal.js";

const mostWorkers = 32;

/** @param {Run} run @param {boolean} isListed */
function headOf(run, isListed) {
  const history = [
    run.restarts && count(run.restarts, "restart"),
    run.preemptions && count(run.preemptions, "preemption"),
  ];
  return [
    h("h2", {}, run.name, badge(stateOf(run))),
    h(
      "p",
      { class: "quiet" },
      run.since && h("span", {}, "for ", age(run.since), " · "),
      [run.hosts ? sizeOf(run) : run.device, run.submitter, ...history].filter(Boolean).join(" · "),
    ),
    isListed &&
      h(
        "div",
        { class: "buttons" },
        run.status === "AwaitingApproval" &&
          button("Approve", () => propose("approve", run), "approve"),
        !isOver(run) && button("Stop", () => propose("stop", run), "stop"),
      ),
  ];
}

/** Of a run that neither the board nor the history has. @param {Failure | null} reason */
function headOfMissing(reason) {
  if (reason) return [h("h2", {}, "This run cannot be shown"), gap(reason)];
  return [h("h2", {}, "This run has left the cluster"), quiet("No record of it was found.")];
}

/** @param {string} title @param {Rival[]} rivals @param {number} all */
function rivalsOf(title, rivals, all) {
  const rows = rivals.map((it) => [it.name, it.submitter, it.priority, number(it.amount)]);
  const more = all > rivals.length && quiet(`and ${number(all - rivals.length)} more`);
  return (
    rivals.length > 0 &&
    h("div", { class: "rivals" }, table([title, "Submitter", "Priority", "Amount"], rows), more)
  );
}

/** @param {Why} why */
function whyOf({ reason, summary, next, evidence, line, ...why }) {
  const failure = why.failure ?? why.earlier_failure;
  return [
    section(
      "Why",
      h("p", {}, h("b", {}, reason), ": ", prose(plainQuote(summary))),
      line && rivalsOf("Holding the quota", line.holders, line.holding),
      line && rivalsOf("Ahead in the queue", line.ahead, line.position - 1),
      !!failure?.lines.length && h("pre", {}, plainQuote(failure.lines.join("\n"))),
      failure &&
        failure.class !== "unknown" &&
        h("p", {}, h("b", {}, "Class"), ": ", failure.class),
      ...evidence.map((it) => quiet(plainQuote(it))),
      h("p", {}, h("b", {}, "Next"), ": ", prose(next)),
    ),
  ];
}

/** The worker that `workload why` blames. @param {Description | null} description @returns {Culprit | null} */
function culpritOf(description) {
  const { why, workers, kind } = description ?? {};
  const failure = why?.failure ?? why?.earlier_failure;
  if (!description || !failure) return null;
  const isCurrent = isOver(description) || stateOf(description) === "Stalled";
  const previous = description.restarts > 0 && (!isCurrent || !why?.failure);
  const { slice, worker, trial, pod } = failure;
  if (kind === "sweep")
    return trial === undefined
      ? null
      : { name: `trial ${trial}`, slice: null, worker: trial, previous: false };
  if (workers?.some((it) => it.pod === pod && it.slice === null) && kind !== "service")
    return { name: "the head", slice: null, worker: null, previous };
  return slice === null ? null : { name: `worker ${slice}/${worker}`, slice, worker, previous };
}

/** @param {RunCost} cost */
function costOf({ cost, currency, chip_hours: hours, exact, items, problems }) {
  const held = items.length > 0 ? ` for ${decimal(hours)} chip-hours` : "";
  if (cost !== null) {
    const amount = h("b", {}, `${exact ? "" : "about "}${money(cost, currency)}`);
    return section("Cost", h("p", {}, amount, held));
  }
  const words = held ? `There is no price${held}.` : "How long it held its chips was not seen.";
  return section(
    "Cost",
    labelled("unknown", words),
    ...problems.map((it) => h("p", { class: "quiet" }, prose(it))),
  );
}

const placement = [
  "queue",
  "namespace",
  "priority",
  "device",
  "pools",
  "presets",
  "connections",
  "service_account",
  "image",
  "image_digest",
  "params",
  "tags",
  "approved_by",
];

/** Only what is shown, so that other news does not fold the object away. @param {Record<string, unknown>} resolved */
const placementIn = (resolved) =>
  Object.fromEntries([...placement, "manifest"].map((key) => [key, resolved[key]]));

/** @param {Record<string, unknown>} resolved */
function resolvedOf(resolved) {
  const facts = placement.flatMap((key) => {
    const value = resolved[key] ?? [];
    const isMap = typeof value === "object" && !Array.isArray(value);
    const words = isMap
      ? Object.entries(value).map(([name, it]) => `${name}=${JSON.stringify(it)}`)
      : [value].flat();
    return words.length ? [h("dt", {}, key.replace("_", " ")), h("dd", {}, words.join(", "))] : [];
  });
  return [
    section(
      "Placement",
      h("dl", {}, ...facts),
      !!resolved.manifest &&
        h(
          "details",
          {},
          h("summary", {}, "Kubernetes object"),
          h("pre", {}, JSON.stringify(resolved.manifest, null, 2)),
        ),
    ),
  ];
}

/** Among many, the odd ones out come first. @param {RunWorker[]} workers */
function workersOf(workers) {
  const shown =
    workers.length > mostWorkers
      ? workers
          .toSorted((a, b) => Number(a.state === "Running") - Number(b.state === "Running"))
          .slice(0, mostWorkers)
      : workers;
  const rows = shown.map((it) => [
    it.slice === null ? "–" : `${it.slice}/${it.worker}`,
    badge(it.state),
    h("span", it.pool ? toPool(it.pool) : {}, it.node),
  ]);
  const more =
    workers.length > shown.length && quiet(`and ${number(workers.length - shown.length)} more`);
  return [rows.length > 0 && section("Workers", table(["Worker", "State", "Host"], rows), more)];
}

/** @param {Moment[]} moments */
function timelineOf(moments) {
  const items = moments.map((it) =>
    h(
      "li",
      {},
      h("time", { class: "quiet", title: it.time }, clock(it.time)),
      h(
        "span",
        {},
        h("b", {}, (it.count ?? 1) > 1 ? `${it.reason} ×${it.count}` : it.reason),
        " ",
        plainQuote(it.message),
      ),
    ),
  );
  return [section("Timeline", h("ol", { class: "timeline" }, ...items))];
}

/** One that has never started has no log, attempts or cost to ask about. @param {Run} run */
const mayHaveStarted = (run) =>
  run.preemptions > 0 || !["AwaitingApproval", "Queued", "Provisioning"].includes(run.status);

/** @type {Part} */
export function runPanel(root, signal) {
  const id = place("run");
  const [head, trouble, review, why, log, cost, resolved, workers, timeline] = Array.from(
    { length: 9 },
    () => h("div"),
  );
  const [attempts, stacks] = [attemptsOf(), stacksOf(id, signal)];
  root.append(
    head,
    trouble,
    review,
    why,
    attempts.element,
    stacks.element,
    log,
    cost,
    resolved,
    workers,
    timeline,
  );
  let reading = new AbortController();
  /** @type {{state?: string, seen?: Run, description: Description | null, failure: Failure | null, logs?: ReturnType<typeof logsOf>}} */
  const now = { description: null, failure: null };

  /** @param {Run | undefined} run @param {boolean} isListed */
  function drawHead(run, isListed) {
    const { description, failure } = now;
    if (!isListed && failure && !description) {
      const reason = failure.code === "not-found" ? (gapForRun(now.seen) ?? null) : failure;
      show(head, { reason }, () => headOfMissing(reason));
      return show(trouble, null, () => []);
    }
    const isGone = !isListed && !!description?.gone;
    const { name, status, reason, since, restarts, preemptions } = run ?? {};
    show(head, [name, status, reason, since, restarts, preemptions, isListed, isGone], () => [
      ...(run ? headOf(run, isListed) : [h("h2", {}, "Looking for this run…")]),
      isGone && quiet("This run has left the cluster. This is what was recorded of it."),
    ]);
    show(trouble, failure ?? !description, (it) => [
      typeof it === "object" ? gap(it) : it && isListed && quiet("Reading its details…"),
    ]);
  }

  /** @param {Run} run */
  function drawLogs(run) {
    const culprit = culpritOf(now.description);
    // Of a run that has failed, the first log to show is the culprit's.
    const isReady = !isOver(run) || now.description || now.failure;
    if (!now.logs && isReady && mayHaveStarted(run)) {
      now.logs = logsOf(run, isOver(run) ? culprit : null, id, signal);
      log.append(now.logs.element);
    }
    now.logs?.update(run, culprit);
  }

  function draw() {
    const listed = board.runs.get(id);
    const it = now.description;
    const run = listed ?? it ?? now.seen;
    drawHead(run, !!listed);
    const hasStarted = !!run && (mayHaveStarted(run) || !!it?.resolved.attempts?.length);
    show(review, it?.review ?? null, (found) => [
      found && section("It would run", ...reviewOf(found)),
    ]);
    show(why, it?.why ?? (it && { reason: it.reason, message: it.message }), (found) =>
      found && "summary" in found
        ? whyOf(found)
        : [
            found &&
              section(
                "Why",
                h("p", {}, h("b", {}, found.reason), ": ", prose(plainQuote(found.message))),
              ),
          ],
    );
    attempts.update(hasStarted ? it : null, !!run && isOver(run));
    stacks.update(listed?.status === "Running" && !!it?.supervised);
    show(cost, (hasStarted && it?.cost) || null, (found) => [found && costOf(found)]);
    show(resolved, it && placementIn(it.resolved), (found) => (found ? resolvedOf(found) : []));
    show(workers, it?.workers ?? [], workersOf);
    show(timeline, it && (it.timeline ?? it.statuses), (found) => (found ? timelineOf(found) : []));
    if (run) drawLogs(run);
  }

  function read() {
    reading.abort();
    reading = new AbortController();
    poll(
      "run",
      { id },
      {
        signal: AbortSignal.any([signal, reading.signal]),
        every: () => (now.description && isOver(now.description) ? 60000 : 10000),
      },
      (/** @type {Description} */ description) => {
        Object.assign(now, { description, failure: null });
        draw();
      },
      (failure) => {
        now.failure = failure;
        // What was said of a run while it was there no longer holds.
        if (!board.runs.has(id) && !now.description?.gone) now.description = null;
        draw();
      },
    );
  }

  return () => {
    const run = board.runs.get(id);
    now.seen = run ?? now.seen;
    const state = run ? `${run.status} ${run.reason} ${run.restarts}` : "";
    if (state === now.state) return drawHead(run ?? now.description ?? now.seen, !!run);
    now.state = state;
    now.failure = null;
    draw();
    read();
  };
}
