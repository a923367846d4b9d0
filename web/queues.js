// Each queue: how much of its quota is taken, who holds it, and who waits behind whom.
import { absence, gap } from "./absence.js";
import { age, badge, byName, h, meter, number, prose, quiet, show, sync } from "./dom.js";
import { filter, leadsTo, place, toRun } from "./place.js";
import { byPlace, colourOf, holdsQuota, isOver, sizeOf, stateOf, wordsOf } from "./runs.js";
import { board } from "./server.js";

const mostShown = 12;

/** @typedef {{run: Run, spot?: Place, open: boolean}} Seat */
/** @typedef {{key: string, title: string, seats: Seat[], more: number, filter: string}} Column */

/** @param {Seat} seat */
function seatOf({ run, spot, open }) {
  const about = [sizeOf(run), run.priority, run.submitter].filter(Boolean).join(" · ");
  const why = run.status === "Queued" && !spot?.position && (spot?.summary ?? run.message);
  return h(
    "li",
    { ...toRun(run.id), "data-item": "", "aria-current": `${open}` },
    spot?.position
      ? h("span", { class: "position" }, number(spot.position))
      : h("i", { class: `dot ${holdsQuota(run) ? colourOf(run.id) : ""}` }),
    h("span", {}, h("b", {}, run.name), stateOf(run) === "Stalled" && badge("Stalled")),
    age(run.since),
    h("small", { class: "quiet" }, about),
    !!why && h("small", { class: "why" }, prose(why)),
  );
}

/** Runs wait behind those that want the same quota. @param {string} queue @param {Run[]} runs */
function columnsOf(queue, runs) {
  const open = place("run");
  /** @param {string} title @param {Run[]} members @param {string} words @returns {Column} */
  const column = (title, members, words, key = title) => ({
    key,
    title,
    seats: members
      .sort(byPlace)
      .slice(0, mostShown)
      .map((run) => ({ run, spot: board.places.get(run.id), open: run.id === open })),
    more: members.length - mostShown,
    filter: `${queue} ${words}`,
  });
  /** @param {string} status */
  const those = (status) => runs.filter((run) => run.status === status);
  const lines = Map.groupBy(those("Queued"), (run) => board.places.get(run.id)?.line ?? "");
  /** @param {string} key @param {Run[]} line */
  const lineOf = (key, line) => {
    const devices = [...new Set(line.flatMap((run) => run.device ?? []))].sort(byName);
    const scope = board.places.get(line[0].id)?.complete ? "" : ", within the namespace";
    const title = devices.length ? `Queued for ${devices.join(", ")}` : "Queued";
    return column(title + scope, line, `Queued ${devices.length === 1 ? devices[0] : ""}`, key);
  };
  return [
    column("Holding quota", runs.filter(holdsQuota), ""),
    ...[...lines]
      .filter(([key]) => key)
      .sort(([a], [b]) => byName(a, b))
      .map(([key, line]) => lineOf(key, line)),
    column(
      board.gaps.has("places") ? "Queued" : "Queued, but not in line",
      lines.get("") ?? [],
      "Queued",
    ),
    column("Awaiting approval", those("AwaitingApproval"), "AwaitingApproval"),
    column("Suspended", those("Suspended"), "Suspended"),
  ].filter((it) => it.seats.length);
}

/** @param {{name: string, queue: Queue | undefined}} head */
function headOf({ name, queue }) {
  const usage = (queue?.usage ?? [])
    .filter((use) => use.quota || use.used || use.withheld)
    .map((use) =>
      h(
        "div",
        { class: "use" },
        h("span", {}, use.flavor),
        meter(use.used / use.quota),
        h(
          "span",
          {},
          `${number(use.used)} / ${number(use.quota)} ${use.resource === "cpu" ? "CPUs" : "chips"}`,
          use.borrowed > 0 && `, ${number(use.borrowed)} borrowed`,
          use.withheld > 0 &&
            h(
              "span",
              { class: "bad" },
              `, ${number(use.withheld)} withheld for hosts that cannot run work`,
            ),
        ),
      ),
    );
  return [
    h(
      "h2",
      {},
      name || "In no queue",
      queue ? badge(queue.state) : null,
      !!queue?.requires_approval && h("span", { class: "tag" }, "needs approval"),
      !!queue?.require_validation && h("span", { class: "tag" }, "gated"),
    ),
    queue?.description ? quiet(queue.description) : null,
    ...usage,
  ];
}

/** @param {Element} parent @param {Column[]} columns */
function drawColumns(parent, columns) {
  sync(
    parent,
    columns.map(({ key, title }) => ({ key, title })),
    (it) => it.key,
    ({ title }) => h("section", { "aria-label": title }, h("h3", {}, title), h("ol"), h("div")),
  );
  columns.forEach((column, index) => {
    const [, list, end] = parent.children[index].children;
    sync(list, column.seats, (seat) => seat.run.id, seatOf);
    const leads = leadsTo({ view: "runs", filter: column.filter.trim() });
    show(end, column.more, (more) => [
      more > 0 && h("p", { class: "quiet", ...leads }, `and ${number(more)} more`),
    ]);
  });
}

/** @type {Part} */
export function queuesView(root) {
  const [unplaced, cards, none] = [h("div"), h("div"), h("div")];
  root.append(unplaced, cards, none);
  return () => {
    const passes = filter();
    const noQueues = board.gaps.get("queues");
    show(unplaced, noQueues ? null : (board.gaps.get("places") ?? null), (it) => [it && gap(it)]);
    const runs = Map.groupBy(
      [...board.runs.values()].filter((run) => !isOver(run)),
      (run) => run.queue ?? "",
    );
    const names = [...new Set([...board.queues.keys(), ...runs.keys()])].sort(byName);
    sync(cards, names, String, (name) =>
      h(
        "article",
        { class: "card queue", "aria-label": name },
        h("div"),
        h("div", { class: "columns" }),
        h("div"),
      ),
    );
    names.forEach((name, index) => {
      const [head, columns, end] = cards.children[index].children;
      const [queue, all] = [board.queues.get(name), runs.get(name) ?? []];
      const shown = all.filter((run) => passes(() => wordsOf(run)));
      show(head, { name, queue }, headOf);
      drawColumns(columns, columnsOf(name, shown));
      const failure = board.gaps.get(`queues/${name}`);
      const counts =
        failure &&
        queue &&
        `It has ${number(queue.admitted)} admitted and ${number(queue.waiting)} waiting.`;
      show(
        end,
        { shown: shown.length, hidden: all.length - shown.length, failure, counts },
        (it) => [!!counts && quiet(counts), ...absence({ ...it, none: "Nobody is here." })],
      );
    });
    show(none, { shown: names.length, failure: noQueues }, (it) =>
      absence({ ...it, none: "There are no queues." }),
    );
  };
}
