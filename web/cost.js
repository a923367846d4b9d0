// Chip-hours, cost and goodput. Every figure is one that `usage` prints.
import { absence, gap, labelled } from "./absence.js";
import { decimal, money, percentage } from "./amounts.js";
import { goodputOf, hoursBar, hoursOf, plotsOf } from "./bars.js";
import {
  fill,
  growing,
  h,
  meter,
  prose,
  quiet,
  section,
  show,
  sync,
  table,
  tableHead,
  tableRow,
} from "./dom.js";
import { filter, leadsTo, place, toRun } from "./place.js";
import { board, poll } from "./server.js";

const periods = ["7d", "30d", "90d", "365d"];
const groupings = /** @type {const} */ (["queue", "user", "project", "run"]);

/** @param {HTMLElement} root @param {string} key @param {readonly string[]} values @param {string} chosen */
function showChoices(root, key, values, chosen) {
  sync(
    root,
    values.map((value) => ({ value, isChosen: value === chosen })),
    (it) => it.value,
    ({ value, isChosen }) =>
      h(
        "span",
        { ...leadsTo({ [key]: value }), role: "button", "aria-pressed": `${isChosen}` },
        value,
      ),
  );
}

/**
 * Keeps one report current, and asks for another when the query changes.
 * @param {AbortSignal} signal @param {() => void} changed
 */
function reporter(signal, changed) {
  let reading = new AbortController();
  /** @type {{key?: string, usage?: Usage, failure?: Failure}} */
  let now = {};
  /** @param {string} since @param {string} by */
  return (since, by) => {
    const key = `${since} ${by}`;
    if (key === now.key) return now;
    now = { key };
    reading.abort();
    reading = new AbortController();
    const pace = { signal: AbortSignal.any([signal, reading.signal]), every: () => 60000 };
    /** @param {typeof now} news */
    const take = (news) => {
      now = { ...now, ...news };
      changed();
    };
    poll(
      "usage",
      { since, by },
      pace,
      (/** @type {Usage} */ usage) => take({ usage, failure: undefined }),
      (failure) => take({ failure }),
    );
    return now;
  };
}

/** What the report lacks, before any figure. @param {Usage} usage */
function doubtsOf({ namespaces, unseen, rows, exact }) {
  const limit = namespaces && board.gaps.get("runs");
  const isUnseen = unseen.periods.length > 0 || unseen.runs > 0;
  return [
    !!limit && gap(limit),
    unseen.namespaces.length > 0 &&
      labelled("forbidden", "You may not read the timesheets, so runs that have gone are missing."),
    isUnseen &&
      labelled(
        "unknown",
        "slipway's controller did not record all of this time, so some use may be missing.",
      ),
    ...(exact && !limit
      ? absence({ shown: rows.length, none: "No chips were used in this time." })
      : []),
  ];
}

/** @param {Usage} usage */
function wholeOf({ cost, known_cost: known, currency, rows }) {
  if (rows.length === 0) return [];
  const rest =
    cost === null && ` Some chips have no price. The others cost ${money(known, currency)}.`;
  return [
    h("span", { class: "quiet" }, "Cost of all devices "),
    h("b", {}, money(cost, currency)),
    rest && h("span", { class: "quiet" }, rest),
  ];
}

/** @param {UsageRow} row @param {string} currency */
const figuresIn = (row, currency) => [hoursOf(row), money(row.cost, currency), goodputOf(row)];

/** @param {UsageRow} total @param {Usage} usage @param {Step} step */
function deviceOf(total, usage, step) {
  const rows = usage.rows.filter((row) => row.device === total.device);
  const cells = rows.map((row) => [
    row[step] ?? "",
    ...figuresIn(row, usage.currency),
    ...[
      row.queued_chip_hours,
      row.startup_chip_hours,
      row.restart_chip_hours,
      row.stall_chip_hours,
    ].map(decimal),
  ]);
  const heads = [
    step === "day" ? "Day" : "Month",
    "Chip-hours",
    "Cost",
    "Goodput",
    "Queued",
    "Start-up",
    "Restarts",
    "Stalls",
  ];
  return section(
    total.device ?? "An unknown device",
    plotsOf(total, rows, usage, step),
    h(
      "details",
      {},
      h("summary", {}, "As a table"),
      h("div", { class: "card sums" }, table(heads, cells)),
    ),
  );
}

/** @param {Usage} usage */
function idleOf({ capacity, namespaces, unseen, currency }) {
  if (!capacity) {
    const isPartial = namespaces || unseen.namespaces.length > 0;
    const cause = isPartial
      ? "It takes the use of all namespaces."
      : "The controller has not counted the nodes' chips.";
    return section("Idle chips", labelled("unknown", cause));
  }
  const rows = capacity.rows.map((row) => [
    row.machine_type ?? "unknown",
    [row.capacity, row.reservation].filter(Boolean).join(" "),
    decimal(row.chip_hours),
    h("span", { class: "share" }, meter(row.used), percentage(row.used)),
    decimal(row.idle_chip_hours),
    money(row.idle_cost, currency),
  ]);
  const heads = ["Machine type", "Capacity", "Chip-hours", "Used", "Idle", "Idle cost"];
  return section(
    "Idle chips",
    rows.length > 0 && h("div", { class: "card sums idle-chips" }, table(heads, rows)),
    ...absence({ shown: rows.length, none: "The cluster had no chips." }),
  );
}

/** @param {{row: UsageRow, by: (typeof groupings)[number], top: number, currency: string, open: boolean}} share */
function shareOf({ row, by, top, currency, open }) {
  const name = row[by] ?? h("span", { class: "quiet" }, by === "project" ? "none" : "unknown");
  const leads = row.run_id
    ? { ...toRun(row.run_id), "data-item": "", "aria-current": `${open}` }
    : {};
  return tableRow(leads, [
    h("span", { title: row.namespace ?? "" }, name),
    row.device ?? "unknown",
    h("span", { class: "track" }, hoursBar(row, "width", top)),
    ...figuresIn(row, currency),
  ]);
}

/** @type {Part} */
export function costView(root, signal) {
  const [windows, choices, whole] = [h("div"), h("div"), h("p", { class: "whole" })];
  const [doubts, devices, lacks, idle, notes] = Array.from({ length: 5 }, () => h("div"));
  const [head, body] = [h("thead"), h("tbody")];
  const shares = h("table", { class: "card shares" }, head, body);
  const list = growing(signal, update);
  const division = section(
    "Who used them",
    h("div", { class: "windows" }, choices),
    shares,
    list.end,
    lacks,
  );
  root.append(
    h("div", { class: "windows topline" }, windows, whole),
    doubts,
    devices,
    division,
    idle,
    notes,
  );
  const [overTime, divided] = [reporter(signal, update), reporter(signal, update)];
  let drawn = "";

  /** @param {string} since */
  function drawShares(since) {
    const by = groupings.find((it) => it === place("by")) ?? "queue";
    const { usage, failure } = divided(since, by);
    showChoices(choices, "by", groupings, by);
    const passes = filter();
    const all = usage?.rows ?? [];
    const rows = all.filter((row) =>
      passes(() => [row[by] ?? "", row.namespace ?? "", row.device]),
    );
    // A device's rows come largest first.
    const tops = new Map(all.toReversed().map((row) => [row.device, row.chip_hours]));
    const [currency, open] = [usage?.currency ?? "", place("run")];
    const heads = [
      by[0].toUpperCase() + by.slice(1),
      "Device",
      "",
      "Chip-hours",
      "Cost",
      "Goodput",
    ];
    fill(head, ...tableHead(heads).children);
    sync(
      body,
      list.first(rows).map((row) => ({
        row,
        by,
        top: tops.get(row.device) ?? 0,
        currency,
        open: row.run_id === open,
      })),
      ({ row }) => JSON.stringify([row.namespace, row[by], row.run_id, row.device]),
      shareOf,
    );
    shares.hidden = rows.length === 0;
    const lacking = { shown: rows.length, hidden: all.length - rows.length, failure };
    // Why a report is empty is said once, at the top.
    show(lacks, [lacking, !usage], () =>
      all.length || failure ? absence({ ...lacking, none: "" }) : [!usage && quiet("Adding up…")],
    );
  }

  function update() {
    const since = periods.includes(place("period")) ? place("period") : "30d";
    const step = since === "365d" ? "month" : "day";
    const { usage, failure } = overTime(since, step);
    showChoices(windows, "period", periods, since);
    drawShares(since);
    division.hidden = !usage?.rows.length;
    const state = JSON.stringify([since, usage?.window, failure, board.gaps.get("runs")]);
    if (state === drawn) return;
    drawn = state;
    fill(
      doubts,
      failure ? gap(failure) : !usage && quiet("Adding up…"),
      ...(usage ? doubtsOf(usage) : []),
    );
    fill(whole, ...(usage ? wholeOf(usage) : []));
    fill(idle, !!usage && idleOf(usage));
    const command = `\`slipway usage --since ${since} --by ${step}\` prints these figures. Dates are in UTC, and a hatched column is not fully known.`;
    fill(
      notes,
      !!usage &&
        section(
          "Notes",
          ...[...usage.notes, command].map((it) => h("p", { class: "quiet" }, prose(it))),
        ),
    );
    const unfolded = [...devices.querySelectorAll("section:has([open])")].map((it) => it.ariaLabel);
    sync(
      devices,
      usage?.totals.map((total) => ({ total, state })) ?? [],
      ({ total }) => total.device ?? "",
      ({ total }) => {
        const element = deviceOf(total, /** @type {Usage} */ (usage), step);
        if (unfolded.includes(element.ariaLabel))
          element.querySelector("details")?.setAttribute("open", "");
        return element;
      },
    );
  }
  return update;
}
