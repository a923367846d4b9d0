// Where each worker's Python is now, as `workload stacks` prints it.
import { gap, labelled } from "./absence.js";
import { button, clock, count, fill, h, quiet, section } from "./dom.js";
import { ask, failureOf } from "./server.js";
import { plainQuote } from "./terminal.js";

const mostNamed = 8;

/** @param {Stacks} stacks */
function groupsOf({ groups, odd_worker: odd, misses_some: missesSome }) {
  const parts = groups.flatMap(({ workers, stacks, problem }) => {
    const names = workers.map((it) => it.worker);
    const named = names.slice(0, mostNamed).join(", ") + (names.length > mostNamed ? ", …" : "");
    const isOdd = odd !== null && names.includes(odd);
    return [
      h(
        "h4",
        {},
        `${count(names.length, "worker")}: ${named} `,
        isOdd && h("span", { class: "tag bad" }, "the odd one out"),
      ),
      stacks ? h("pre", {}, plainQuote(stacks)) : labelled("unknown", problem ?? ""),
    ];
  });
  return [
    quiet(`Taken at ${clock(Date.now())}.`),
    missesSome && labelled("unknown", "Some workers are not running, or did not answer."),
    ...parts,
  ];
}

/** They are taken only when the reader asks, since that signals every worker. @param {string} id @param {AbortSignal} signal */
export function stacksOf(id, signal) {
  const body = h("div", { "aria-live": "polite" });
  let isTaking = false;
  async function take() {
    if (isTaking) return;
    isTaking = true;
    fill(body, quiet("Asking the workers…"));
    await ask("stacks", { id }, { method: "POST", signal }).then(
      (stacks) => fill(body, ...groupsOf(stacks)),
      (error) => fill(body, gap(failureOf(error))),
    );
    isTaking = false;
  }
  const taker = button("Take the stacks", take);
  const element = section("Stacks", taker, body);
  element.hidden = true;
  /** What was taken stays when the run ends. @param {boolean} canTake */
  function update(canTake) {
    taker.hidden = !canTake;
    element.hidden = !canTake && !body.firstChild;
  }
  return { element, update };
}
