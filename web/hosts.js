// A host as a square, and the panels of a pool and of a host.
import { absence, gap, labelOf } from "./absence.js";
import {
  badge,
  byName,
  caution,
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
import { noPanel, place, toHost, toPool, toValidation } from "./place.js";
import { colourOf, nameTag } from "./runs.js";
import { board } from "./server.js";

/** @type {Record<string, string>} */
const marks = { Stranded: "stranded", Unknown: "unseen", Idle: "idle" };

/** The name of its mark, which the filter knows too. @param {Host} host */
export function markOf(host) {
  if (host.state === "NotReady") return "down";
  if (host.cordon) return "aside";
  if (host.failure) return "convicted";
  if (host.troubles.length) return "ailing";
  return host.occupants.length ? "well" : (marks[host.state] ?? "well");
}

/** @param {Host} host */
function useOf({ occupants, state }) {
  if (occupants.length) return occupants.map((it) => it.name).join(", ");
  return state === "Idle" ? "idle" : state === "Unknown" ? "not known to be idle" : "";
}

/** @param {NonNullable<Host["strikes"]>} strikes */
const strikesOf = ({ strikes, runs }) => `${count(strikes, "strike")} in ${count(runs, "run")}`;

/** @param {Host} host */
export function cellOf(host) {
  const { name, occupants, troubles, strikes, why } = host;
  const said = troubles.length ? troubles.map((it) => it.message).join("; ") : why;
  const colour = occupants.length > 0 && colourOf(occupants[0].id);
  return h("i", {
    class: ["host", markOf(host), colour, strikes && "struck"].filter(Boolean).join(" "),
    title: [name, useOf(host), said, strikes && strikesOf(strikes)].filter(Boolean).join("\n"),
    // Thousands of squares must not be stops for the Tab key. The pool's panel leads there too.
    "data-go": JSON.stringify({ ...noPanel, host: name }),
  });
}

/** @param {Pool} pool */
export const hardwareOf = (pool) =>
  `${pool.accelerator || pool.machine_type} ${pool.topology ?? ""}`.trim();

/** @param {Finding} finding */
export const adviceFor = ({ message, next }) => caution(prose(`${message}; ${next}`));

/** @param {string} subject */
const findingsOf = (subject) => [...board.findings.values()].filter((it) => it.subject === subject);

/** @param {Pool} pool */
function countsOf(pool) {
  /** @type {[number | null, string][]} */
  const parts = [
    [pool.held_chips, "in use"],
    [pool.idle_chips, "idle"],
    [pool.stranded_chips, "stranded"],
    [pool.unallocatable_chips, "unallocatable"],
  ];
  const known = parts.flatMap(([amount, word]) => (amount ? [`${number(amount)} ${word}`] : []));
  return [
    hardwareOf(pool),
    !!pool.missing_hosts && `${count(pool.missing_hosts, "host")} missing`,
    !!pool.chips && [count(pool.chips, "chip"), known.join(", ")].filter(Boolean).join(": "),
  ];
}

/** @param {Host} host @param {Failure | undefined} noStrikes */
function hostRow(host, noStrikes) {
  const { name, occupants, troubles, validation, strikes } = host;
  const unread = noStrikes && labelOf(noStrikes);
  return [
    cellOf(host),
    h("span", toHost(name), name),
    h(
      "span",
      {},
      ...occupants.map(nameTag),
      occupants.length === 0 &&
        board.gaps.has("occupants") &&
        h("span", { class: "quiet" }, "unknown"),
    ),
    h(
      "span",
      {},
      troubles.length === 0 && h("span", { class: "quiet" }, host.why ?? "ready"),
      ...troubles.map(({ reason, message }) => {
        const leads = validation && reason === "FailedValidation" && toValidation(validation);
        return h("div", { class: "bad", ...leads }, message);
      }),
    ),
    h("span", { class: strikes ? "bad" : "quiet" }, unread ?? number(strikes?.strikes ?? 0)),
  ];
}

/** @type {Part} */
export function poolPanel(root) {
  const name = place("pool");
  const body = h("div");
  root.append(body);
  return () => {
    const hosts = [...board.hosts.values()].filter((host) => host.pool === name);
    hosts.sort((a, b) => b.troubles.length - a.troubles.length || byName(a.name, b.name));
    const pool = board.pools.get(name);
    const findings = findingsOf(name);
    const [noHosts, noPools, noPods, noStrikes] = ["hosts", "pools", "occupants", "strikes"].map(
      (key) => board.gaps.get(key),
    );
    show(body, [pool, hosts, findings, noHosts, noPools, noPods, noStrikes], () => {
      const title = h("h2", {}, name, pool ? badge(pool.state) : null);
      if (!pool) {
        const none = "The cluster has no such pool now.";
        return [title, ...absence({ shown: 0, failure: noHosts ?? noPools, none })];
      }
      const rows = hosts.map((host) => hostRow(host, noStrikes));
      return [
        title,
        quiet(countsOf(pool).filter(Boolean).join(" · ")),
        ...findings.map(adviceFor),
        section(
          "Hosts",
          rows.length > 0 &&
            h(
              "div",
              { class: "members" },
              table(["", "Host", "Occupant", "Health", "Strikes"], rows),
            ),
          ...absence({ shown: rows.length, failure: noHosts, none: "It has no hosts now." }),
          rows.length > 0 && !!noPods && gap(noPods),
        ),
      ];
    });
  };
}

/** @param {Host} host */
function asideOf({ cordon }) {
  if (!cordon) return null;
  const when = `By ${cordon.user ?? "someone unknown"}, ${clock(cordon.time)}.`;
  return section("Set aside", h("p", {}, cordon.reason ?? "No reason was given."), quiet(when));
}

/** @param {Host} host @param {Failure | undefined} failure */
function strikesSection({ strikes }, failure) {
  const last = strikes && `The last was for ${strikes.last_reason}, ${clock(strikes.last)}.`;
  return section(
    "Strikes",
    !!strikes && h("p", { class: "bad" }, `${strikesOf(strikes)}. ${last}`),
    ...absence({ shown: strikes ? 1 : 0, failure, none: "No recent failure was blamed on it." }),
  );
}

/** What `node list` says of one host. @type {Part} */
export function hostPanel(root) {
  const name = place("host");
  const body = h("div");
  root.append(body);
  return () => {
    const host = board.hosts.get(name);
    const findings = findingsOf(name);
    const [noHosts, noPods, noStrikes] = ["hosts", "occupants", "strikes"].map((key) =>
      board.gaps.get(key),
    );
    show(body, [host, findings, noHosts, noPods, noStrikes], () => {
      const title = h("h2", {}, name, host ? badge(host.state) : null);
      if (!host) {
        const none = "The cluster has no such host now.";
        return [title, ...absence({ shown: 0, failure: noHosts, none })];
      }
      const { pool, why, occupants, validation, failure } = host;
      return [
        title,
        !!pool &&
          h("p", { class: "quiet" }, "in ", h("span", { class: "link", ...toPool(pool) }, pool)),
        findings.length === 0 && !!why && caution(why),
        ...findings.map(adviceFor),
        !!validation && h("p", { class: "link", ...toValidation(validation) }, `It ${failure}.`),
        asideOf(host),
        section(
          "Occupants",
          occupants.length > 0 && h("p", {}, ...occupants.map(nameTag)),
          ...absence({ shown: occupants.length, failure: noPods, none: "No work is on it." }),
        ),
        strikesSection(host, noStrikes),
      ];
    });
  };
}
