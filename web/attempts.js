// A run's attempts on one axis of time, and what ended each, from the controller's ledger.
import { absence, gap } from "./absence.js";
import {
  badge,
  button,
  clock,
  count,
  duration,
  h,
  prose,
  quiet,
  section,
  show,
  sync,
} from "./dom.js";
import { plainQuote } from "./terminal.js";

const mostAtFirst = 10;

/** The kinds of time, as `usage` counts them. @type {Record<string, string>} */
export const phases = {
  queued: "queued",
  startup: "start-up",
  restarts: "restart",
  working: "at work",
  stalls: "stalled",
  unclassified: "not seen",
};

/** @param {string[]} kinds */
export function legendOf(kinds) {
  const keys = kinds.map((it) =>
    h("span", {}, h("i", { class: "key", "data-phase": it }), phases[it]),
  );
  return h("div", { class: "legend phases" }, ...keys);
}

/** Where each kind of time lies, in seconds. @param {Span} span @returns {[string, number, number][]} */
function partsOf({ from, held, queued, startup, restarts, stalls, unclassified }) {
  /** @type {[string, number, number][]} */
  const parts = [
    ["queued", from - queued, queued],
    ["working", from, held],
    ["startup", from, startup],
    ["restarts", from, restarts],
    ["unclassified", from, unclassified],
    ["stalls", from + held - stalls, stalls],
  ];
  return parts.filter(([, , length]) => length > 0);
}

/** @param {Attempt} attempt */
function nameOf({ number, trial, in_place, rerun }) {
  const kind = trial !== null ? `trial ${trial}` : rerun ? "rerun" : in_place > 0 && "in place";
  return `Attempt ${number}${kind ? ` (${kind})` : ""}`;
}

/** A sweep's trials overlap, and so take several lanes. @param {Attempt[]} attempts @param {Span[]} spans */
function stripOf(attempts, spans) {
  const first = Math.min(...spans.map((it) => it.from - it.queued));
  const last = Math.max(first + 1, ...spans.map((it) => it.from + it.held));
  /** @param {HTMLElement} element @param {number} from @param {number} length */
  const placed = (element, from, length) => {
    element.style.left = `${(100 * (from - first)) / (last - first)}%`;
    if (length) element.style.width = `${(100 * length) / (last - first)}%`;
    return element;
  };
  /** @type {{element: HTMLElement, end: number}[]} */
  const lanes = [];
  spans.forEach((span, index) => {
    const attempt = attempts[index];
    const free = attempt.trial === null ? lanes[0] : lanes.find((it) => it.end <= span.from);
    const lane = free ?? { element: h("div", { class: "lane" }), end: 0 };
    if (!free) lanes.push(lane);
    lane.end = span.from + span.held;
    const marks = { "data-attempt": `${attempt.number}` };
    for (const [kind, from, length] of partsOf(span)) {
      const lasted = kind === "working" ? duration(length) : `${phases[kind]}, ${duration(length)}`;
      const title = `${nameOf(attempt)}: ${lasted}`;
      lane.element.append(placed(h("i", { ...marks, "data-phase": kind, title }), from, length));
    }
    if (!attempt.ending) return;
    const title = `${nameOf(attempt)}: ${attempt.cause?.reason ?? attempt.ending}`;
    lane.element.append(
      placed(h("b", { ...marks, "data-ending": attempt.ending, title }), lane.end, 0),
    );
  });
  const kinds = new Set(spans.flatMap((span) => partsOf(span).map(([kind]) => kind)));
  return [
    h(
      "div",
      { class: "lanes", role: "img", "aria-label": "The attempts in time" },
      ...lanes.map((it) => it.element),
    ),
    h(
      "div",
      { class: "axis quiet" },
      ...[first, last].map((it) => h("small", {}, clock(it * 1000))),
    ),
    legendOf(Object.keys(phases).filter((it) => kinds.has(it))),
  ];
}

/** @param {Attempt} attempt @param {Span | null} span Of one that has ended. */
function detailsOf(attempt, span) {
  const { cause } = attempt;
  /** @param {number | undefined} seconds */
  const lasted = (seconds) => !!seconds && duration(seconds);
  const facts = {
    "queued for": lasted(attempt.queued_seconds),
    started: clock(attempt.start),
    "all workers up": attempt.running && clock(attempt.running),
    "last progress": attempt.last_progress && clock(attempt.last_progress),
    "last step": attempt.last_step !== null && `${attempt.last_step}`,
    "stalled since": !attempt.end && attempt.stalled_since && clock(attempt.stalled_since),
    "stalled for": lasted(span?.stalls),
    ended: attempt.end && clock(attempt.end),
    class: cause?.class,
    worker: cause?.worker,
    host: cause?.node,
    "exit code": cause && cause.exit_code !== null && `${cause.exit_code}`,
    "used a restart": cause && (attempt.counted ? "yes" : "no"),
    pools: attempt.pools.join(", "),
  };
  const rows = Object.entries(facts).flatMap(([name, value]) =>
    value ? [h("dt", {}, name), h("dd", {}, value)] : [],
  );
  /** @param {string} label @param {string | null | undefined} text */
  const quoted = (label, text) =>
    text
      ? [h("small", { class: "quiet" }, label), h("pre", { "data-part": label }, plainQuote(text))]
      : [];
  return [
    h("dl", {}, ...rows),
    !attempt.exact && quiet("The controller did not see all of it, so its times are estimates."),
    // A hang that printed nothing has the start of its stacks for lines.
    ...quoted("Lines", cause?.stacks?.startsWith(cause.lines[0]) ? "" : cause?.lines.join("\n")),
    ...quoted("Stacks", cause?.stacks),
    cause?.next ? h("p", {}, h("b", {}, "Next"), ": ", prose(cause.next)) : null,
  ];
}

/** @param {Attempt} attempt @param {boolean} isOver */
function stateOf({ ending, cause, stalled_since, running }, isOver) {
  if (ending) return cause?.reason === "Stalled" ? "Stalled" : ending;
  return isOver ? "Unknown" : stalled_since ? "Stalled" : running ? "Running" : "Starting";
}

/** It lasts as long as the panel, so that an attempt that the reader has unfolded stays so. */
export function attemptsOf() {
  const [strip, list, foot] = [h("div"), h("div", { class: "attempts" }), h("div")];
  const element = section("Attempts", strip, list, foot);
  element.hidden = true;
  let most = mostAtFirst;
  let draw = () => {};

  /** @param {number} number */
  const rowOf = (number) => list.querySelector(`details[data-attempt="${number}"]`);

  /** @param {{attempt: Attempt, span: Span | null, state: string}} row */
  function itemOf({ attempt, span, state }) {
    const lasted = span ? `${attempt.exact ? "" : "~"}${duration(span.held)}` : "";
    const summary = h(
      "summary",
      {},
      h("b", {}, nameOf(attempt)),
      " ",
      badge(state),
      h("span", { class: "lasted" }, lasted),
      attempt.cause && h("p", {}, prose(plainQuote(attempt.cause.message))),
    );
    const item = h(
      "details",
      { "data-attempt": `${attempt.number}` },
      summary,
      ...detailsOf(attempt, span),
    );
    item.open = !!rowOf(attempt.number)?.hasAttribute("open");
    return item;
  }

  /** @param {number} number */
  function reveal(number, unfolds = false) {
    if (!rowOf(number)) most = Number.POSITIVE_INFINITY;
    draw();
    if (unfolds) rowOf(number)?.setAttribute("open", "");
    rowOf(number)?.querySelector("summary")?.focus();
  }

  strip.onclick = ({ target }) => {
    const number = target instanceof HTMLElement && target.dataset.attempt;
    if (number) reveal(Number(number), true);
  };

  /** @param {Description | null} description @param {boolean} isOver */
  function update(description, isOver) {
    const { resolved, spans = [], no_attempts: failure } = description ?? {};
    const attempts = resolved?.attempts ?? [];
    const dropped = resolved?.totals?.dropped ?? 0;
    element.hidden = !resolved?.attempts && !failure;
    const rows = attempts
      .map((attempt, at) => ({
        attempt,
        span: attempt.end ? spans[at] : null,
        state: stateOf(attempt, isOver),
      }))
      .reverse();
    draw = () => {
      sync(list, rows.slice(0, most), (it) => it.attempt.key, itemOf);
      const earlier = Math.max(0, rows.length - most);
      show(foot, [earlier, rows[most]?.attempt.number, dropped, failure, rows.length], () => [
        earlier > 0 &&
          button(`Show ${count(earlier, "earlier attempt")}`, () =>
            reveal(rows[most].attempt.number),
          ),
        dropped > 0 && quiet(`The ledger no longer has the first ${count(dropped, "attempt")}.`),
        ...(failure
          ? [gap(failure)]
          : absence({ shown: rows.length, none: "It has had no attempt." })),
      ]);
    };
    draw();
    show(strip, [attempts, spans], () => (spans.length ? stripOf(attempts, spans) : []));
  }

  return { element, update };
}
