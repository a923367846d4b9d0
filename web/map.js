// Every host, by slice or pool: coloured by what runs on it, and marked if something is wrong.
import { absence, gap, gapsIn, labelOf } from "./absence.js";
import { badge, byName, count, h, number, prose, show, sync } from "./dom.js";
import { adviceFor, cellOf, hardwareOf, markOf } from "./hosts.js";
import { filter, leadsTo, place, toPool } from "./place.js";
import { nameTag, stateOf } from "./runs.js";
import { board } from "./server.js";
import { tilesOf, totals } from "./tiles.js";

const mostFindings = 3;

/** The rest speak for themselves. @type {Record<string, string>} */
const captions = { busy: "", empty: "no hosts now", unknown: "use unknown" };

/** @param {Pool} pool */
const kindOf = (pool) => pool.class ?? hardwareOf(pool);

/** @param {string} kind @param {{pool: Pool, hosts: Host[]}[]} members */
function headingOf(kind, members) {
  const [{ pool }] = members;
  const all = members.reduce(
    (total, slice) => total + slice.hosts.length + slice.pool.absent_hosts,
    0,
  );
  const amount = `${count(members.length, Number(pool.slice_hosts) > 1 ? "slice" : "pool")}, ${count(all, "host")}`;
  const standings = [...board.classes.values()].filter((it) => it.class === kind);
  return {
    kind,
    about: pool.class ? `${hardwareOf(pool)} · ${amount}` : amount,
    states: [...new Set(standings.map((it) => it.state))],
  };
}

/** @param {ReturnType<typeof headingOf>} heading */
function titleOf({ kind, about, states }) {
  const leads = leadsTo({ view: "readiness" });
  return [
    kind,
    h("span", { class: "quiet" }, about),
    states.length > 0 && h("span", { title: "Readiness", ...leads }, ...states.map(badge)),
  ];
}

/** @param {Pool} pool */
function lossesOf({ missing_hosts: missing, stranded_chips: stranded, unallocatable_chips: lost }) {
  return [
    missing && `${count(missing, "host")} missing`,
    stranded && `${count(stranded, "chip")} stranded`,
    lost && !missing && `${count(lost, "chip")} unallocatable`,
  ].flatMap((text) => (text ? h("small", { class: "bad" }, text) : []));
}

/** @param {{pool: Pool, hosts: Host[], open: boolean}} slice */
function cardOf({ pool, hosts, open }) {
  const occupants = [
    ...new Map(
      hosts.flatMap((host) => host.occupants).map((it) => [it.id ?? it.name, it]),
    ).values(),
  ];
  const cells = hosts.toSorted((one, other) => byName(one.name, other.name)).map(cellOf);
  // A slice that has lost a host shows the hole.
  while (cells.length < hosts.length + pool.absent_hosts)
    cells.push(h("i", { class: "host down", title: "missing" }));
  const caption = captions[pool.state] ?? pool.state;
  const size = cells.length > 32 ? "large" : cells.length > 8 ? "medium" : "small";
  return h(
    "article",
    {
      class: `card slice ${size}`,
      ...toPool(pool.name),
      "data-item": "",
      "data-state": pool.state,
      "aria-current": `${open}`,
    },
    h("h4", { title: pool.name }, pool.name || "no pool"),
    h("div", { class: "hosts" }, ...cells),
    h(
      "footer",
      {},
      !!caption && h("span", { class: "name caption" }, caption),
      ...occupants.slice(0, 2).map(nameTag),
      occupants.length > 2 && ` +${number(occupants.length - 2)}`,
    ),
    ...lossesOf(pool),
  );
}

/** @param {{noPods?: Failure, noStrikes?: Failure}} gaps */
function legend({ noPods, noStrikes }) {
  const kinds = [
    noPods ? ["unseen", "use unknown"] : ["idle", "idle"],
    ["colour-0", "a colour for each run"],
    ["stranger", "other work"],
    ["stranded", "stranded"],
    ["ailing", "ailing or cordoned"],
    ["aside", "set aside"],
    ["convicted", "failed its validation"],
    ["down", "down"],
    ["idle struck", noStrikes ? `strikes: ${labelOf(noStrikes)}` : "has strikes"],
  ];
  const keys = kinds.map(([kind, text]) => h("span", {}, h("i", { class: `key ${kind}` }), text));
  return [h("p", { class: "legend quiet" }, ...keys)];
}

/** @param {Host} host */
function wordsOfHost(host) {
  const mark = markOf(host);
  return [
    host.name,
    // A free host is of no use in a slice that is busy or broken.
    mark === "idle" && Number(board.pools.get(host.pool)?.slice_hosts) > 1 ? "" : mark,
    ...host.occupants.flatMap(({ id, name }) => {
      const run = board.runs.get(id ?? "");
      return [name, run ? stateOf(run) : ""];
    }),
    ...host.troubles.map((it) => `trouble ${it.reason}`),
    host.failure ? "FailedValidation" : "",
    host.cordoned ? "cordoned" : "",
    host.cordon ? "set aside" : "",
    host.strikes ? "strikes" : "",
  ];
}

/** @param {Pool} pool @param {Host[]} hosts */
function wordsOf(pool, hosts) {
  return [
    pool.name,
    kindOf(pool),
    hardwareOf(pool),
    pool.machine_type,
    pool.state,
    pool.state === "broken" ? "trouble" : "",
    pool.missing_hosts ? "trouble down missing" : "",
    ...hosts.flatMap(wordsOfHost),
  ];
}

/** A host's own are in its panel. */
function findingsOfMap() {
  const all = [...board.findings.values()].filter((it) => !board.hosts.has(it.subject));
  const ofSlices = (/** @type {Finding} */ it) => Number(board.pools.has(it.subject));
  all.sort((a, b) => ofSlices(a) - ofSlices(b) || byName(a.subject, b.subject));
  return { first: all.slice(0, mostFindings), more: all.length - mostFindings };
}

/** @type {Part} */
export function mapView(root) {
  const tiles = h("div", { class: "tiles" });
  const [findings, unseen, keys, groups, none] = Array.from({ length: 5 }, () => h("div"));
  root.append(tiles, findings, unseen, keys, groups, none);
  return () => {
    show(tiles, totals(), tilesOf);
    show(findings, findingsOfMap(), ({ first, more }) => [
      ...first.map(adviceFor),
      more > 0 &&
        h(
          "p",
          { class: "quiet" },
          prose(`\`slipway cluster describe\` lists ${number(more)} more.`),
        ),
    ]);
    const noHosts = board.gaps.get("hosts");
    const lacks = noHosts ? [noHosts] : gapsIn("pools", "occupants", "verdicts");
    show(unseen, lacks, (all) => all.map(gap));
    show(
      keys,
      { noPods: board.gaps.get("occupants"), noStrikes: board.gaps.get("strikes") },
      legend,
    );
    const passes = filter();
    const [pool, run] = [place("pool") || board.hosts.get(place("host"))?.pool, place("run")];
    const hosts = Map.groupBy(board.hosts.values(), (host) => host.pool);
    const slices = [...board.pools.values()]
      .map((it) => {
        const own = hosts.get(it.name) ?? [];
        const hasRun = own.some((host) => host.occupants.some(({ id }) => id === run));
        // The card names its runs as stalled, so it is drawn again when that changes.
        const reasons = own.flatMap((host) =>
          host.occupants.map(({ id }) => board.runs.get(id ?? "")?.reason),
        );
        return {
          pool: it,
          hosts: own,
          open: hasRun || it.name === pool,
          stalls: reasons.map((it) => it === "Stalled"),
        };
      })
      .filter((slice) => passes(() => wordsOf(slice.pool, slice.hosts)))
      .sort(
        (a, b) =>
          Number(!a.pool.accelerator) - Number(!b.pool.accelerator) ||
          Number(b.pool.slice_hosts) - Number(a.pool.slice_hosts) ||
          byName(a.pool.name, b.pool.name),
      );
    const kinds = Map.groupBy(slices, (slice) => kindOf(slice.pool));
    sync(groups, [...kinds.keys()], String, () =>
      h("section", {}, h("h3"), h("div", { class: "slices" })),
    );
    [...kinds].forEach(([kind, members], index) => {
      const [title, cards] = groups.children[index].children;
      show(title, headingOf(kind, members), titleOf);
      sync(cards, members, (slice) => slice.pool.name, cardOf);
    });
    const hidden = board.pools.size - slices.length;
    show(none, { shown: slices.length, hidden, noHosts }, (list) =>
      noHosts && !hidden ? [] : absence({ ...list, none: "The cluster has no hosts." }),
    );
  };
}
