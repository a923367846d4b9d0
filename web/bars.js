// Plots of one device's rows of `usage --by day` or `--by month`.
import { decimal, money, percentage } from "./amounts.js";
import { legendOf, phases } from "./attempts.js";
import { h } from "./dom.js";

/** The hours that were not goodput, from the top of a bar down. */
const losses = /** @type {const} */ ([
  ["stalls", "stall_chip_hours"],
  ["restarts", "restart_chip_hours"],
  ["startup", "startup_chip_hours"],
  ["unclassified", "unclassified_chip_hours"],
]);

/** @param {UsageRow} row */
export const hoursOf = (row) => `${row.exact ? "" : "~"}${decimal(row.chip_hours)}`;

/** With no time held, there is nothing to take a share of. @param {UsageRow} row */
export const goodputOf = (row) => (row.chip_hours > 0 ? percentage(row.goodput) : "–");

/** @param {UsageRow} row @param {"width" | "height"} side @param {number} top */
export function hoursBar(row, side, top) {
  const parts = losses.map(([kind, key]) => {
    const part = h("i", {
      "data-phase": kind,
      title: `${phases[kind]}: ${decimal(row[key])} chip-hours`,
    });
    part.style[side] = `${(100 * row[key]) / row.chip_hours || 0}%`;
    return row[key] > 0 && part;
  });
  return sized(
    h("span", { class: "bar", "data-phase": "working" }, ...parts),
    side,
    row.chip_hours / top,
  );
}

/** @param {HTMLElement} bar @param {"width" | "height"} side @param {number} share */
function sized(bar, side, share) {
  bar.style[side] = share > 0 ? `max(2px, ${100 * share}%)` : "0";
  return bar;
}

/** The days or months of the window in UTC, and whether the controller missed a part of each. @param {Usage} usage @param {Step} step */
function periodsOf({ window, unseen }, step) {
  const [since, until] = [Date.parse(window.since), Date.parse(window.until)];
  const length = step === "day" ? 10 : 7;
  const periods = [];
  for (const date = new Date(window.since.slice(0, length)); date.getTime() < until; ) {
    const [name, from] = [date.toISOString().slice(0, length), Math.max(since, date.getTime())];
    if (step === "day") date.setUTCDate(date.getUTCDate() + 1);
    else date.setUTCMonth(date.getUTCMonth() + 1);
    const isUnseen =
      unseen.namespaces.length > 0 ||
      unseen.periods.some(
        (it) => Date.parse(it.since) < date.getTime() && Date.parse(it.until) > from,
      );
    periods.push({ name, isUnseen });
  }
  return periods;
}

/**
 * @param {string} title @param {string} whole @param {string} top
 * @param {{name: string, isUnseen: boolean, row?: UsageRow}[]} periods
 * @param {(row: UsageRow) => [string, HTMLElement | null]} draw A value's words, and its bar if it is known.
 * @param {Child} foot
 */
function figureOf(title, whole, top, periods, draw, foot = null) {
  const columns = periods.map(({ name, isUnseen, row }) => {
    const [words, bar] = row?.chip_hours ? draw(row) : [isUnseen ? "unknown" : "no use", null];
    const isKnown = !isUnseen && (bar || !row?.chip_hours);
    const doubt = isUnseen && bar ? "; some use may be missing" : "";
    return h("div", { class: isKnown ? "" : "unseen", title: `${name}: ${words}${doubt}` }, bar);
  });
  const ends = [periods[0], periods.at(-1)].map((it) => h("small", {}, it?.name ?? ""));
  return h(
    "figure",
    { class: "card", "aria-label": title },
    h("figcaption", {}, title, h("b", {}, whole)),
    h("small", { class: "quiet" }, top || "\u00a0"),
    h("div", { class: "bars" }, ...columns),
    h("div", { class: "axis quiet" }, ...ends),
    foot,
  );
}

/** @param {UsageRow} total @param {UsageRow[]} rows Of its device. @param {Usage} usage @param {Step} step */
export function plotsOf(total, rows, usage, step) {
  const byName = new Map(rows.map((row) => [row[step], row]));
  const periods = periodsOf(usage, step).map((it) => ({ ...it, row: byName.get(it.name) }));
  const hours = Math.max(...rows.map((row) => row.chip_hours));
  const cost = Math.max(...rows.map((row) => row.cost ?? 0));
  /** @param {number | null} value @param {number} top @param {string} kind */
  const barOf = (value, top, kind) =>
    value === null ? null : sized(h("span", { class: `bar ${kind}` }), "height", value / top);
  const kinds = ["working", ...losses.filter(([, key]) => total[key] > 0).map(([kind]) => kind)];
  return h(
    "div",
    { class: "figures trio" },
    figureOf(
      "Chip-hours",
      hoursOf(total),
      decimal(hours),
      periods,
      (row) => [`${hoursOf(row)} chip-hours`, hoursBar(row, "height", hours)],
      legendOf(kinds),
    ),
    figureOf(
      "Cost",
      money(total.cost, usage.currency),
      cost ? money(cost, usage.currency) : "",
      periods,
      (row) => [money(row.cost, usage.currency), barOf(row.cost, cost, "cost")],
    ),
    figureOf("Goodput", goodputOf(total), "100%", periods, (row) => [
      goodputOf(row),
      barOf(row.goodput, 1, "goodput"),
    ]),
  );
}
