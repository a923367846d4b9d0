// Every host, by slice or pool: coloured by what runs on it, and marked if something is wrong.
import {
  age,
  badge,
  byName,
  count,
  h,
  meter,
  number,
  quiet,
  section,
  show,
  sync,
  table,
} from "./dom.js";
import { filter, leadsTo, place, toPool, toValidation } from "./place.js";
import { colourOf, holdsQuota, nameTag } from "./runs.js";
import { board } from "./server.js";

/** @param {Host} host */
function healthOf(host) {
  if (host.troubles.some((trouble) => trouble.reason === "NodeNotReady")) return "down";
  if (host.troubles.some((trouble) => trouble.validation)) return "convicted";
  return host.troubles.length ? "ailing" : "well";
}

/** @param {Host} host */
const troublesOf = (host) => host.troubles.map((trouble) => trouble.message).join("; ");

/** @param {Host} host */
function cellOf(host) {
  const [first] = host.occupants;
  const names = host.occupants.map((occupant) => occupant.name).join(", ") || "idle";
  return h("i", {
    class: `host ${healthOf(host)} ${first ? colourOf(first.id) : "idle"}`,
    title: [host.name, names, troublesOf(host)].join("\n").trim(),
  });
}

/** @param {Pool} pool */
const hardwareOf = (pool) => `${pool.accelerator || pool.machine_type} ${pool.topology}`.trim();

/** @param {Pool} pool */
const kindOf = (pool) => pool.class ?? hardwareOf(pool);

/** @param {string} kind @param {{pool: Pool, hosts: Host[]}[]} members */
function headingOf(kind, members) {
  const [{ pool }] = members;
  const all = members.reduce((total, slice) => total + slice.hosts.length, 0);
  const amount = `${count(members.length, pool.slice_hosts > 1 ? "slice" : "pool")}, ${count(all, "host")}`;
  const standings = [...board.classes.values()].filter((it) => it.class === kind);
  return {
    kind,
    about: pool.class ? `${hardwareOf(pool)} · ${amount}` : amount,
    states: [...new Set(standings.map((it) => it.state))],
  };
}

/** @param {ReturnType<typeof headingOf>} heading */
function titleOf({ kind, about, states }) {
  const leads = leadsTo({ view: "readiness", filter: "" });
  return [
    kind,
    h("span", { class: "quiet" }, about),
    states.length > 0 && h("span", { title: "Readiness", ...leads }, ...states.map(badge)),
  ];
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
  while (cells.length < pool.slice_hosts)
    cells.push(h("i", { class: "host down", title: "missing" }));
  const size = cells.length > 32 ? "large" : cells.length > 8 ? "medium" : "small";
  return h(
    "article",
    {
      class: `card slice ${size}`,
      ...toPool(pool.name),
      "data-item": "",
      "aria-current": `${open}`,
    },
    h("h4", { title: pool.name }, pool.name || "no pool"),
    h("div", { class: "hosts" }, ...cells),
    h(
      "footer",
      {},
      ...occupants.slice(0, 2).map(nameTag),
      occupants.length > 2 && `+${occupants.length - 2}`,
      occupants.length === 0 && "idle",
    ),
  );
}

/** @param {string} label @param {string} value @param {Child} below @param {Record<string, string>} leads */
function tile(label, value, below, leads = {}) {
  const [part, whole] = value.split("/");
  return h(
    "div",
    { class: "card tile", ...leads },
    h("small", { class: "quiet" }, label),
    h("b", {}, part, !!whole && h("span", { class: "quiet" }, `/${whole}`)),
    below,
  );
}

function totals() {
  const pools = [...board.pools.values()];
  const runs = [...board.runs.values()];
  /** @param {"chips" | "held_chips"} key */
  const sum = (key) => pools.reduce((total, pool) => total + pool[key], 0);
  /** @param {string} status */
  const waiting = (status) => {
    const times = runs.filter((run) => run.status === status).map((run) => run.since);
    return { amount: times.length, oldest: times.sort().at(0) };
  };
  return {
    chips: sum("chips"),
    held: sum("held_chips"),
    hosts: board.hosts.size,
    well: [...board.hosts.values()].filter((host) => host.troubles.length === 0).length,
    running: runs.filter(holdsQuota).length,
    starting: runs.filter((run) => holdsQuota(run) && run.status !== "Running").length,
    queued: waiting("Queued"),
    parked: waiting("AwaitingApproval"),
  };
}

/** @param {ReturnType<typeof totals>} all */
function tilesOf(all) {
  const unwell = all.hosts - all.well;
  /** @param {Child[]} words */
  const note = (...words) => h("span", { class: "quiet" }, ...words);
  /** @param {{oldest?: string}} waiting */
  const longest = ({ oldest }) => !!oldest && note("up to ", age(oldest));
  return [
    tile("Chips in use", `${number(all.held)} / ${number(all.chips)}`, meter(all.held / all.chips)),
    tile(
      "Healthy hosts",
      `${number(all.well)} / ${number(all.hosts)}`,
      unwell ? h("span", { class: "bad" }, `${number(unwell)} in trouble`) : meter(all.hosts && 1),
      unwell ? leadsTo({ filter: "trouble" }) : {},
    ),
    tile(
      "Admitted",
      number(all.running),
      all.starting > 0 && note(`${number(all.starting)} starting`),
      leadsTo({ view: "runs", filter: "" }),
    ),
    tile(
      "Queued",
      number(all.queued.amount),
      longest(all.queued),
      leadsTo({ view: "queues", filter: "" }),
    ),
    tile(
      "Awaiting approval",
      number(all.parked.amount),
      longest(all.parked),
      leadsTo({ view: "runs", filter: "AwaitingApproval" }),
    ),
  ];
}

function legend() {
  const kinds = [
    ["idle", "idle"],
    ["colour-0", "a colour for each run"],
    ["stranger", "other pods"],
    ["ailing", "ailing or cordoned"],
    ["convicted", "failed its validation"],
    ["down", "not ready"],
  ];
  return h(
    "p",
    { class: "legend quiet" },
    ...kinds.map(([kind, text]) => h("span", {}, h("i", { class: `key ${kind}` }), text)),
  );
}

/** @param {Pool} pool @param {Host[]} hosts */
function wordsOf(pool, hosts) {
  const ofHost = (/** @type {Host} */ host) => [
    host.name,
    ...host.occupants.map((it) => it.name),
    ...host.troubles.map((it) => `trouble ${it.reason}`),
  ];
  return [pool.name, kindOf(pool), hardwareOf(pool), pool.machine_type, ...hosts.flatMap(ofHost)];
}

/** @type {Part} */
export function mapView(root) {
  const tiles = h("div", { class: "tiles" });
  const groups = h("div");
  const none = h("div");
  root.append(tiles, legend(), groups, none);
  return () => {
    show(tiles, totals(), tilesOf);
    const passes = filter();
    const [pool, run] = [place("pool"), place("run")];
    const hosts = Map.groupBy(board.hosts.values(), (host) => host.pool);
    const slices = [...board.pools.values()]
      .map((it) => {
        const own = hosts.get(it.name) ?? [];
        const hasRun = own.some((host) => host.occupants.some(({ id }) => id === run));
        return { pool: it, hosts: own, open: hasRun || (pool !== "" && it.name === pool) };
      })
      .filter((slice) => passes(() => wordsOf(slice.pool, slice.hosts)))
      .sort(
        (a, b) =>
          Number(!a.pool.chips) - Number(!b.pool.chips) ||
          b.pool.slice_hosts - a.pool.slice_hosts ||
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
    const hint = board.hosts.size ? "No host passes the filter." : "There are no hosts to show.";
    show(none, slices.length ? "" : hint, (text) => [text && quiet(text)]);
  };
}

/** @type {Part} */
export function poolPanel(root) {
  const name = place("pool");
  const body = h("div");
  root.append(h("h2", {}, name), body);
  return () => {
    const hosts = [...board.hosts.values()].filter((host) => host.pool === name);
    hosts.sort((a, b) => b.troubles.length - a.troubles.length || byName(a.name, b.name));
    show(body, { pool: board.pools.get(name), hosts }, ({ pool }) => {
      if (!pool) return [quiet("This pool has no hosts now.")];
      const rows = hosts.map((host) => [
        cellOf(host),
        host.name,
        h("span", {}, ...host.occupants.map(nameTag)),
        h(
          "span",
          {},
          host.troubles.length === 0 && h("span", { class: "quiet" }, "ready"),
          ...host.troubles.map(({ message, validation }) =>
            h("div", { class: "bad", ...(validation && toValidation(validation)) }, message),
          ),
        ),
      ]);
      const use = pool.chips
        ? `, ${number(pool.held_chips)} of ${count(pool.chips, "chip")} in use`
        : "";
      return [
        quiet(`${hardwareOf(pool)}${use}`),
        section("Hosts", table(["", "Host", "Occupant", "Health"], rows)),
      ];
    });
  };
}
