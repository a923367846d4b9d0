// Plots of what `cluster health` reports.
import { absence, gap, labelled } from "./absence.js";
import {
  caution,
  clock,
  count,
  duration,
  fill,
  h,
  meter,
  prose,
  quiet,
  section,
  show,
  svg,
  table,
} from "./dom.js";
import { filter, leadsTo, place } from "./place.js";
import { poll } from "./server.js";

const windows = ["15m", "1h", "6h", "24h", "7d"];

/** @type {[Measure, string][]} */
const measures = [
  ["duty_cycle", "Duty cycle"],
  ["tensorcore", "TensorCore use"],
  ["memory", "Chip memory"],
  ["memory_bandwidth", "Memory bandwidth"],
  ["readiness", "Hosts ready"],
  ["availability", "Slices available"],
];

/** @typedef {Report & {all: Report}} Shown What passes the filter, and the whole. */

/** Null where nothing is known. @param {(number | null | undefined)[]} values */
function mean(values) {
  const known = values.filter((value) => typeof value === "number");
  return known.length ? known.reduce((a, b) => a + b) / known.length : null;
}

/** @param {number | null | undefined} value */
const percent = (value) => (typeof value === "number" ? `${value.toFixed(0)}%` : "–");

/**
 * A bar for each step of the window, and nothing where there is no sample.
 * @param {(number | null)[]} values @param {number} top @param {Report["window"]} window
 * @param {(value: number) => string} wordOf
 */
function plot(values, top, window, wordOf) {
  const bars = values.map((value, index) => {
    if (value === null) return null;
    const height = Math.min(100, Math.max(1, (100 * value) / top));
    const end = Date.parse(window.until) - (values.length - 1 - index) * window.step_seconds * 1000;
    return svg(
      "rect",
      { x: index + 0.1, width: 0.8, y: 100 - height, height },
      svg("title", {}, `${wordOf(value)}, up to ${clock(end)}`),
    );
  });
  const rules = [0, 50, 100].map((y) => svg("line", { x1: 0, x2: values.length, y1: y, y2: y }));
  return h(
    "div",
    { class: "plot" },
    h("small", { class: "quiet" }, wordOf(top)),
    svg(
      "svg",
      { viewBox: `0 0 ${values.length} 100`, preserveAspectRatio: "none" },
      ...rules,
      ...bars,
    ),
    h(
      "div",
      { class: "axis quiet" },
      h("small", {}, clock(window.since)),
      h("small", {}, clock(window.until)),
    ),
  );
}

/** @param {string} title @param {string} value @param {Child[]} body */
function figureCard(title, value, ...body) {
  return h(
    "figure",
    { class: "card", "aria-label": title },
    h("figcaption", {}, title, h("b", {}, value)),
    ...body,
  );
}

/** The mean of the pools that have the figure. @param {Shown} report @param {Measure} key @param {string} title */
function measureCard(report, key, title) {
  const figures = report.pools.flatMap((pool) => pool[key] ?? []);
  const whole = mean(figures.map((figure) => figure.value));
  const hidden = report.all.pools.filter((pool) => pool[key]).length - figures.length;
  const rest = absence({ shown: figures.length, hidden, none: "No pool has such chips." });
  const lacking = figures.filter((figure) => figure.value === null);
  const why = lacking[0]?.missing?.message ?? "";
  const part = whole === null ? "" : `for ${lacking.length} of ${count(figures.length, "pool")}: `;
  const unknown = lacking.length > 0 && labelled("unknown", part + why);
  if (whole === null) return figureCard(title, "–", unknown, ...rest);
  const history = (figures[0].history ?? []).map((_, index) =>
    mean(figures.map((figure) => figure.history?.[index])),
  );
  return figureCard(
    title,
    percent(whole),
    plot(history, 100, report.window, percent),
    unknown,
    ...rest,
  );
}

/** @param {Shown} report */
function interruptionsCard({ interruptions, missing, all }) {
  if (!interruptions)
    return figureCard("Interruptions", "–", labelled("unknown", missing.interruptions.message));
  const hidden = (all.interruptions?.length ?? 0) - interruptions.length;
  const kinds = [...Map.groupBy(interruptions, (it) => `${it.kind} (${it.reason})`)].map(
    ([kind, all]) => ({ kind, nodes: all.reduce((total, it) => total + it.nodes, 0) }),
  );
  const total = kinds.reduce((sum, it) => sum + it.nodes, 0);
  const bars = kinds.map((it) =>
    h(
      "div",
      { class: "use" },
      h("span", {}, it.kind),
      meter(it.nodes / total),
      count(it.nodes, "host"),
    ),
  );
  return figureCard(
    "Interruptions",
    total || !hidden ? `${total}` : "–",
    ...bars,
    ...absence({ shown: total, hidden, none: "no host was interrupted" }),
  );
}

/** @param {Shown} report */
function repairsCard({ repairs, missing, window, all }) {
  if (!repairs) return figureCard("Repairs", "–", labelled("unknown", missing.repairs.message));
  const hidden = (all.repairs?.length ?? 0) - repairs.length;
  /** @param {string} time */
  const stepsBack = (time) =>
    Math.floor((Date.parse(window.until) - Date.parse(time)) / 1000 / window.step_seconds);
  const last = Math.max(1, stepsBack(window.since)) - 1;
  const steps = Map.groupBy(repairs, (it) =>
    Math.max(0, last - Math.max(0, stepsBack(it.started))),
  );
  const values = Array.from({ length: last + 1 }, (_, index) => steps.get(index)?.length ?? null);
  return figureCard(
    "Repairs",
    repairs.length || !hidden ? `${repairs.length}` : "–",
    plot(values, Math.max(1, ...values.map(Number)), window, (value) => count(value, "repair")),
    ...absence({ shown: repairs.length, hidden, none: "no host was repaired" }),
  );
}

/** @param {Report} report */
function recoveryCard({ time_to_recover: recovery, time_between_interruptions: calm }) {
  /** @param {Figure} figure */
  const timeOf = (figure) => (figure.value === null ? "–" : duration(figure.value));
  return figureCard(
    "Mean time to recover",
    timeOf(recovery),
    recovery.missing && labelled("unknown", recovery.missing.message),
    calm.value !== null && quiet(`${timeOf(calm)} between interruptions`),
  );
}

/** @param {Shown} report */
function reportOf(report) {
  const rows = report.pools.map((pool) => [
    pool.name,
    ...measures.map(([key]) => percent(pool[key]?.value)),
  ]);
  return [
    ...report.findings.slice(0, 5).map((it) => caution(prose(`${it.message}; ${it.next}`))),
    report.findings.length > 5 &&
      h(
        "p",
        { class: "quiet" },
        prose(`\`slipway cluster health\` lists ${report.findings.length - 5} more.`),
      ),
    h(
      "div",
      { class: "figures" },
      ...measures.map(([key, title]) => measureCard(report, key, title)),
      interruptionsCard(report),
      repairsCard(report),
      recoveryCard(report),
    ),
    section(
      "By pool",
      h("div", { class: "card" }, table(["Pool", ...measures.map(([, title]) => title)], rows)),
      ...absence({
        shown: rows.length,
        hidden: report.all.pools.length - rows.length,
        none: "No pool is known.",
      }),
    ),
    report.source &&
      quiet(
        `From ${report.source}${report.simulated ? "; the chips are simulated" : ""}. Each pool counts the same in a plot.`,
      ),
  ];
}

/** @type {Part} */
export function useView(root, signal) {
  const [choices, trouble, body] = [h("div", { class: "windows" }), h("div"), h("div")];
  root.append(choices, trouble, body);
  let reading = new AbortController();
  let since = "";
  /** @type {Report | null} */
  let report = null;
  function update() {
    const wanted = place("since") || "24h";
    if (wanted !== since) {
      since = wanted;
      report = null;
      reading.abort();
      reading = new AbortController();
      show(choices, since, () =>
        windows.map((it) =>
          h(
            "span",
            {
              ...leadsTo({ since: it }),
              role: "button",
              "aria-pressed": `${it === since}`,
              "data-item": "",
            },
            it,
          ),
        ),
      );
      const take = (/** @type {Report} */ answer) => {
        report = answer;
        fill(trouble);
        update();
      };
      poll(
        "use",
        { since },
        { signal: AbortSignal.any([signal, reading.signal]), every: () => 60000 },
        take,
        (failure) => {
          fill(trouble, gap(failure));
          update();
        },
      );
    }
    const passes = filter();
    /** @template {{pool: string | null}} Row @param {Row[] | null} rows */
    const chosen = (rows) => rows?.filter((row) => passes(() => [row.pool])) ?? null;
    const shown = report && {
      ...report,
      all: report,
      pools: report.pools.filter((pool) => passes(() => [pool.name])),
      interruptions: chosen(report.interruptions),
      repairs: chosen(report.repairs),
    };
    show(body, shown ?? !trouble.firstChild, (it) =>
      typeof it === "object" ? reportOf(it) : [it && quiet("Asking for the metrics…")],
    );
  }
  return update;
}
