// Each class of capacity in each queue: whether it is proven now, and its validations so far.
import { absence, gap } from "./absence.js";
import {
  age,
  badge,
  byName,
  caution,
  clock,
  count,
  h,
  prose,
  quiet,
  show,
  sync,
  tableHead,
  tableRow,
} from "./dom.js";
import { filter, leadsTo, place, toValidation } from "./place.js";
import { board } from "./server.js";

const mostShown = 8;
const heads = ["Validated", "Verdict", "Checks", "Bad hosts", "Level", "By"];

/** @typedef {{name: string, queue: string, standing?: Standing, isGated: boolean, isKnown: boolean}} Head */

/** @param {Standing} standing @param {boolean} isGated */
function adviceOf({ reason, next }, isGated) {
  const refusal = isGated ? ", so the queue refuses work for it" : "";
  return caution(prose(`${reason}${refusal}; ${next}`));
}

/** @param {Head} head */
function headOf({ name, queue, standing, isGated, isKnown }) {
  const title = h(
    "h2",
    {},
    name,
    standing ? badge(standing.state) : null,
    isGated && h("span", { class: "tag" }, "gated"),
  );
  if (!standing)
    return [
      title,
      quiet(`queue ${queue} · ${isKnown ? "it has no hosts now" : "its state is unknown"}`),
    ];
  const { hosts, driver_owner: owner, validated, bad_nodes: bad } = standing;
  return [
    title,
    h(
      "p",
      { class: "quiet" },
      `queue ${queue} · ${count(hosts, "host")} · ${owner === "gke" ? "GKE's" : "the team's"} driver`,
      validated && h("span", {}, " · validated ", age(validated), " ago"),
    ),
    standing.reason && adviceOf(standing, isGated),
    bad.length > 0 &&
      h(
        "p",
        { class: "bad", ...leadsTo({ view: "map", filter: "FailedValidation" }) },
        `${count(bad.length, "bad host")}: ${bad.slice(0, 6).join(", ")}${bad.length > 6 ? ", …" : ""}`,
      ),
  ];
}

/** @param {Validation & {open: boolean}} validation */
function rowOf({ id, time, verdict, checks, bad_nodes: bad, level, user, open }) {
  const marks = checks.map((it) =>
    h("i", { "data-state": it.verdict, title: `${it.name}: ${it.verdict}` }),
  );
  const cells = [
    h("time", { title: time }, clock(time)),
    badge(verdict),
    h("span", { class: "verdicts" }, ...marks),
    h("span", { class: bad ? "bad" : "quiet" }, `${bad}`),
    level,
    user,
  ];
  return tableRow({ ...toValidation(id), "data-item": "", "aria-current": `${open}` }, cells);
}

/** @param {string} key */
function cardOf(key) {
  return h(
    "article",
    { class: "card queue", "aria-label": key },
    h("div"),
    h("table", { class: "history" }, tableHead(heads), h("tbody")),
    h("div"),
  );
}

/** @type {Part} */
export function readinessView(root) {
  const [trouble, cards, none] = [h("div"), h("div"), h("div")];
  root.append(trouble, cards, none);
  return () => {
    show(trouble, board.gaps.get("validations") ?? null, (it) => [it && gap(it)]);
    const failure = board.gaps.get("classes");
    const passes = filter();
    const newestFirst = [...board.validations.values()].sort((a, b) => (a.id < b.id ? 1 : -1));
    const histories = Map.groupBy(newestFirst, (it) => `${it.class}/${it.queue}`);
    const all = [...new Set([...board.classes.keys(), ...histories.keys()])];
    const keys = all
      .filter((key) => passes(() => [key, board.classes.get(key)?.state ?? ""]))
      .sort(byName);
    sync(cards, keys, String, cardOf);
    keys.forEach((key, index) => {
      const [head, table, end] = cards.children[index].children;
      const [name, queue] = key.split("/");
      const isGated = board.queues.get(queue)?.require_validation ?? false;
      show(
        head,
        { name, queue, standing: board.classes.get(key), isGated, isKnown: !failure },
        headOf,
      );
      const history = histories.get(key) ?? [];
      const shown = place("whole") === key ? history : history.slice(0, mostShown);
      const open = place("validation");
      table.toggleAttribute("hidden", shown.length === 0);
      const rows = shown.map((it) => ({ ...it, open: it.id === open }));
      sync(table.children[1], rows, (it) => it.id, rowOf);
      show(end, history.length - shown.length, (more) => [
        more > 0 && h("p", { class: "quiet", ...leadsTo({ whole: key }) }, `and ${more} earlier`),
      ]);
    });
    show(none, { shown: keys.length, hidden: all.length - keys.length, failure }, (it) =>
      absence({ ...it, none: "The cluster has no TPU or GPU hosts." }),
    );
  };
}
