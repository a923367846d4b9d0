// One validation's record: what each check found, and on what it was made.
import { gap } from "./absence.js";
import { badge, clock, count, fill, h, prose, quiet, section, svg } from "./dom.js";
import { place, toHost } from "./place.js";
import { board, poll } from "./server.js";

const mostNamed = 12;
const mostBars = 128;
const rounded = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 }).format;

/** @param {string[]} names @param {number} all */
function hostsOf(names, all) {
  const tags = names.slice(0, mostNamed).flatMap((name, index) => {
    return [index > 0 && ", ", h("span", board.hosts.has(name) ? toHost(name) : {}, name)];
  });
  return h("span", {}, ...tags, all > mostNamed && ` and ${all - mostNamed} more`);
}

/**
 * A bar for each host, the slowest first. Of a large fleet, those that matter: the slowest.
 * @param {string} unit @param {Record<string, number>} byHost @param {Set<string>} failed
 */
function plotOf(unit, byHost, failed) {
  const all = Object.entries(byHost).sort(([, a], [, b]) => a - b);
  const [least, median, most] = [0, all.length >> 1, all.length - 1].map((at) => all[at][1]);
  const bars = all.slice(0, mostBars).map(([host, value], index) => {
    const height = Math.max(2, (100 * value) / most || 0);
    return svg(
      "rect",
      {
        x: index + 0.1,
        width: 0.8,
        y: 100 - height,
        height,
        class: failed.has(host) ? "failed" : "",
      },
      svg("title", {}, `${host}: ${rounded(value)} ${unit}`),
    );
  });
  const part = all.length > mostBars ? `; the slowest ${mostBars} hosts are shown` : "";
  return h(
    "div",
    { class: "plot" },
    svg(
      "svg",
      { viewBox: `0 0 ${Math.max(24, bars.length)} 100`, preserveAspectRatio: "none" },
      ...bars,
    ),
    h(
      "small",
      { class: "quiet" },
      `${rounded(least)} to ${rounded(most)} ${unit}, median ${rounded(median)}${part}`,
    ),
  );
}

/** @param {Check} check */
function checkOf({ name, verdict, findings = [], measurements = {} }) {
  const lines = findings.flatMap((it) => {
    const hasFailed = it.verdict === "fail";
    const isSingledOut = hasFailed || (it.verdict === "skipped" && verdict !== "skipped");
    const who = isSingledOut ? hostsOf(it.nodes, it.hosts) : count(it.hosts, "host");
    return [
      h(
        "p",
        { class: hasFailed ? "bad" : "quiet" },
        it.verdict !== verdict && `${it.verdict}: `,
        it.detail,
        it.hosts > 0 && h("span", {}, " (", who, ")"),
      ),
      it.next && h("p", {}, h("b", {}, "Next"), ": ", prose(it.next)),
    ];
  });
  const failed = new Set(findings.flatMap((it) => (it.verdict === "fail" ? it.nodes : [])));
  return h(
    "div",
    { class: "check" },
    h("h4", {}, name, badge(verdict)),
    ...lines,
    ...Object.entries(measurements).map(([unit, byHost]) => plotOf(unit, byHost, failed)),
  );
}

/** @param {ValidationRecord} record */
function recordOf(record) {
  const facts = Object.entries({
    id: [record.id],
    "service account": [record.service_account],
    images: record.images,
    "driver owner": [record.driver_owner],
    ...record.fingerprint,
  }).flatMap(([key, values]) =>
    values.join("") ? [h("dt", {}, key.replace("_", " ")), h("dd", {}, values.join(", "))] : [],
  );
  const failuresFirst = record.checks.toSorted(
    (a, b) => Number(b.verdict === "fail") - Number(a.verdict === "fail"),
  );
  const bad = record.bad_nodes;
  return [
    h("h2", {}, record.class, badge(record.verdict)),
    quiet([clock(record.time), record.level, `queue ${record.queue}`, record.user].join(" · ")),
    bad.length > 0 && section("Bad hosts", h("p", { class: "bad" }, hostsOf(bad, bad.length))),
    section("Checks", ...failuresFirst.map(checkOf)),
    section("Record", h("dl", {}, ...facts)),
  ];
}

/** A record never changes, so it is asked for only until it comes. @type {Part} */
export function validationPanel(root, signal) {
  const body = h("div");
  root.append(body);
  const reading = new AbortController();
  poll(
    "validation",
    { id: place("validation") },
    { signal: AbortSignal.any([signal, reading.signal]), every: () => 60000 },
    (/** @type {ValidationRecord} */ record) => {
      reading.abort();
      fill(body, ...recordOf(record));
    },
    (failure) => fill(body, gap(failure)),
  );
  return () => {};
}
