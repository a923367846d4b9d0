// One run: why it is where it is, what it resolved to, its log and its timeline.
import { propose, warnings } from "./actions.js";
import {
  age,
  badge,
  button,
  caution,
  clock,
  complaint,
  count,
  fill,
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
import { isOver, sizeOf, stateOf } from "./runs.js";
import { board, poll } from "./server.js";

const mostWorkers = 32;

/** @param {Run} run */
function headOf(run) {
  const history = [
    run.restarts && count(run.restarts, "restart"),
    run.preemptions && count(run.preemptions, "preemption"),
  ];
  return [
    h("h2", {}, run.name, badge(stateOf(run))),
    h(
      "p",
      { class: "quiet" },
      "for ",
      age(run.since),
      ` · ${[sizeOf(run), run.submitter, ...history].filter(Boolean).join(" · ")}`,
    ),
    h(
      "div",
      { class: "buttons" },
      run.status === "AwaitingApproval" &&
        button("Approve", () => propose("approve", run), "approve"),
      !isOver(run) && button("Stop", () => propose("stop", run), "stop"),
    ),
  ];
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
      h("p", {}, h("b", {}, reason), ": ", prose(summary)),
      line && rivalsOf("Holding the quota", line.holders, line.holding),
      line && rivalsOf("Ahead in the queue", line.ahead, line.position - 1),
      !!failure?.lines.length && h("pre", {}, failure.lines.join("\n")),
      failure &&
        failure.class !== "unknown" &&
        h("p", {}, h("b", {}, "Class"), ": ", failure.class),
      ...evidence.map(quiet),
      h("p", {}, h("b", {}, "Next"), ": ", prose(next)),
    ),
  ];
}

/** All that the run's pods would execute. @param {unknown} value @returns {HTMLElement[]} */
function programsIn(value) {
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, child]) => {
    if (!["containers", "initContainers"].includes(key) || !Array.isArray(child))
      return programsIn(child);
    return child.map(({ name, image, command, args }) =>
      h(
        "div",
        {},
        quiet(`${name} (${image})`),
        h("pre", {}, [command ?? [], args ?? []].flat().join("\n")),
      ),
    );
  });
}

/** @param {Pick<Description, "resolved" | "warning">} description */
function resolvedOf({ resolved, warning }) {
  const keys = [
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
  const facts = keys.flatMap((key) => {
    const value = resolved[key] ?? [];
    const isMap = typeof value === "object" && !Array.isArray(value);
    const words = isMap
      ? Object.entries(value).map(([name, it]) => `${name}=${JSON.stringify(it)}`)
      : [value].flat();
    return words.length ? [h("dt", {}, key.replace("_", " ")), h("dd", {}, words.join(", "))] : [];
  });
  return [
    resolved.status === "AwaitingApproval" &&
      section("It would run", warning && caution(prose(warning)), ...programsIn(resolved.manifest)),
    section(
      "Placement",
      h("dl", {}, ...facts),
      h(
        "details",
        {},
        h("summary", {}, "Kubernetes object"),
        h("pre", {}, JSON.stringify(resolved.manifest, null, 2)),
      ),
    ),
  ];
}

/** Among many, the odd ones out come first. @param {Description["workers"]} workers */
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

/** @param {Description["timeline"]} moments */
function timelineOf(moments) {
  const items = moments.map((it) =>
    h(
      "li",
      {},
      h("time", { class: "quiet", title: it.time }, clock(it.time)),
      h(
        "span",
        {},
        h("b", {}, it.count > 1 ? `${it.reason} ×${it.count}` : it.reason),
        " ",
        it.message,
      ),
    ),
  );
  return [section("Timeline", h("ol", { class: "timeline" }, ...items))];
}

/** @type {Part} */
export function runPanel(root, signal) {
  const id = place("run");
  const [head, trouble, why, logs, resolved, workers, timeline] = Array.from({ length: 7 }, () =>
    h("div"),
  );
  root.append(head, trouble, why, logs, resolved, workers, timeline);
  let reading = new AbortController();
  let state = "";

  /** @param {Description} description */
  function take(description) {
    fill(trouble);
    warnings.set(id, description.warning);
    show(why, description.why, whyOf);
    show(resolved, { resolved: description.resolved, warning: description.warning }, resolvedOf);
    show(workers, description.workers, workersOf);
    show(timeline, description.timeline, timelineOf);
  }

  return () => {
    const run = board.runs.get(id);
    show(head, run ?? null, (it) =>
      it
        ? headOf(it)
        : [
            h("h2", {}, "This run has left the cluster"),
            h("p", {}, prose("`slipway ops ls` shows how it ended.")),
          ],
    );
    const present = run ? `${run.status} ${run.reason} ${run.restarts}` : "";
    if (present === state) return;
    state = present;
    reading.abort();
    reading = new AbortController();
    if (!run) {
      for (const stale of [trouble, why, resolved, workers]) fill(stale);
      return;
    }
    const pace = {
      signal: AbortSignal.any([signal, reading.signal]),
      every: () => (isOver(run) ? 60000 : 10000),
    };
    poll("run", { id }, pace, take, (failure) => fill(trouble, complaint(failure)));
    // One that has never started has no log to ask for.
    const mayHaveLog =
      run.preemptions > 0 || !["AwaitingApproval", "Queued", "Provisioning"].includes(run.status);
    fill(logs, mayHaveLog && logsOf(run, pace.signal));
  };
}
