// The figures above the map.
import { labelOf } from "./absence.js";
import { age, h, meter, number } from "./dom.js";
import { leadsTo } from "./place.js";
import { holdsQuota, stateOf } from "./runs.js";
import { board } from "./server.js";

/** @param {string} label @param {string} value @param {Child[]} below @param {Record<string, string>} leads */
function tile(label, value, below, leads = {}) {
  const [part, whole] = value.split("/");
  return h(
    "div",
    { class: "card tile", role: "group", "aria-label": label, ...leads },
    h("small", { class: "quiet" }, label),
    h("b", {}, part, !!whole && h("span", { class: "quiet" }, `/${whole}`)),
    ...below,
  );
}

/** @param {Child[]} words */
const note = (...words) => h("div", { class: "quiet" }, ...words);

/** @param {number | null} amount @param {string} word */
const alarm = (amount, word) => !!amount && h("div", { class: "bad" }, `${number(amount)} ${word}`);

/** All that the tiles show. */
export function totals() {
  const runs = [...board.runs.values()];
  /** @param {string} status */
  const waiting = (status) => {
    const times = runs.filter((run) => run.status === status).map((run) => run.since);
    return { amount: times.length, oldest: times.sort().at(0) };
  };
  const admitted = runs.filter(holdsQuota);
  return {
    cluster: board.totals.get("cluster"),
    noHosts: board.gaps.get("hosts"),
    noRuns: board.gaps.get("runs"),
    admitted: admitted.length,
    starting: admitted.filter((run) => run.status !== "Running").length,
    stalled: admitted.filter((run) => stateOf(run) === "Stalled").length,
    queued: waiting("Queued"),
    parked: waiting("AwaitingApproval"),
  };
}

/** @param {ReturnType<typeof totals>} all */
function hostTiles({ cluster, noHosts }) {
  if (!cluster) {
    const why = noHosts ? labelOf(noHosts) : "";
    return ["Chips in use", "Healthy hosts"].map((label) => tile(label, "?", [note(why)]));
  }
  const { chips, seen_held_chips: seen, hosts, healthy_hosts: healthy } = cluster;
  const unwell = hosts - healthy;
  return [
    tile(
      "Chips in use",
      `${chips.held === null ? "?" : number(chips.held)} / ${number(chips.total)}`,
      [
        chips.held === null
          ? note(`${number(seen)} that you can see`)
          : meter(chips.held / chips.total),
        alarm(chips.stranded, "stranded"),
        alarm(chips.unallocatable, "unallocatable"),
      ],
    ),
    tile(
      "Healthy hosts",
      `${number(healthy)} / ${number(hosts)}`,
      [alarm(unwell, "in trouble") || meter(hosts && 1)],
      unwell ? leadsTo({ filter: "trouble" }) : {},
    ),
  ];
}

/** @param {ReturnType<typeof totals>} all */
export function tilesOf(all) {
  const { noRuns } = all;
  const isOwn = noRuns?.code === "filtered" || noRuns?.code === "permission-denied";
  /** @param {string} label @param {number} amount @param {Child[]} below @param {Record<string, string>} leads */
  const runTile = (label, amount, below, leads) =>
    tile(
      label,
      noRuns && !isOwn ? "?" : number(amount),
      [...below, !!noRuns && note(isOwn ? "of the runs shown" : labelOf(noRuns))],
      leadsTo(leads),
    );
  /** @param {{oldest?: string}} waiting */
  const longest = ({ oldest }) => [!!oldest && note("up to ", age(oldest))];
  return [
    ...hostTiles(all),
    runTile(
      "Admitted",
      all.admitted,
      [alarm(all.stalled, "stalled"), all.starting > 0 && note(`${number(all.starting)} starting`)],
      { view: "runs" },
    ),
    runTile("Queued", all.queued.amount, longest(all.queued), { view: "queues" }),
    runTile("Awaiting approval", all.parked.amount, longest(all.parked), {
      view: "runs",
      filter: "AwaitingApproval",
    }),
  ];
}
