// The end of a run's log, which follows it unless the reader has scrolled up or selected text.
import { absence, gap, labelled } from "./absence.js";
import { button, count, h, quiet, section, show } from "./dom.js";
import { isOver } from "./runs.js";
import { poll } from "./server.js";
import { plain } from "./terminal.js";

// Each worker costs a request at every look.
const mostTogether = 16;

/**
 * The answer, with the lines that were read earlier from pods or attempts that it no longer has.
 * @param {LogLine[]} earlier @param {Log} log
 */
function joinedWith(earlier, { lines, most }) {
  /** @type {Map<string, string>} */
  const starts = new Map();
  for (const { workers, time } of lines)
    for (const worker of workers) if (!starts.has(worker)) starts.set(worker, time);
  const kept = earlier.flatMap((entry) => {
    const workers = entry.workers.filter((it) => entry.time < (starts.get(it) ?? "never"));
    // Before a full answer, lines may have been missed.
    const isCut = lines.length >= most && entry.time < lines[0].time;
    return workers.length && !isCut ? [{ ...entry, workers }] : [];
  });
  if (kept.length === 0) return lines;
  const all = [...kept, ...lines];
  return all.sort((a, b) => Number(a.time > b.time) - Number(a.time < b.time)).slice(-most);
}

/** @param {LogLine[]} entries @param {boolean} isOfAll */
function textOf(entries, isOfAll) {
  const lines = entries.map(({ line, gap, workers, pod }, index) => {
    const text = gap ? `[the log may be cut short here: ${gap}]` : plain(line);
    if (isOfAll) return `[${workers.join(" ")}] ${text}`;
    return index > 0 && pod !== entries[index - 1].pod ? `[from pod ${pod}]\n${text}` : text;
  });
  return lines.join("\n");
}

/** @param {string} label @param {number} amount */
function chooser(label, amount) {
  const input = h("input", { type: "number", min: "0", max: `${amount - 1}`, placeholder: "0" });
  return { input, label: amount > 1 && h("label", {}, label, input) };
}

/** The controls that say whose log it is. @param {Run} run @param {() => void} changed */
function choicesOf(run, changed) {
  const isSweep = run.kind === "sweep";
  const slice = chooser(run.kind === "service" ? "Replica" : "Slice", run.slices);
  const worker = isSweep ? chooser("Trial", 1e6) : chooser("Worker", run.hosts / run.slices);
  const [all, previous] = [h("input", { type: "checkbox" }), h("input", { type: "checkbox" })];
  const together = run.hosts > 1 && run.hosts <= mostTogether && h("label", {}, all, "All workers");
  const earlier = h("label", {}, previous, "Previous attempt");
  const element = h("div", { class: "choices" }, slice.label, worker.label, together, earlier);
  // One worker and all of them exclude each other.
  element.onchange = ({ target }) => {
    if (target === all) slice.input.value = worker.input.value = "";
    else if (target !== previous) all.checked = false;
    changed();
  };
  return {
    element,
    earlier,
    query() {
      const wanted = {
        slice: slice.input.value,
        [isSweep ? "trial" : "worker"]: worker.input.value,
        all: all.checked ? "true" : "",
        previous: previous.checked ? "true" : "",
      };
      return Object.fromEntries(Object.entries(wanted).filter(([, value]) => value));
    },
    /** @param {Culprit} culprit */
    choose({ slice: its, worker: index, previous: isEarlier }) {
      slice.input.value = `${its ?? ""}`;
      worker.input.value = `${index ?? ""}`;
      all.checked = false;
      previous.checked = isEarlier;
    },
    /** @param {Culprit} culprit */
    has: (culprit) =>
      !all.checked &&
      previous.checked === culprit.previous &&
      Number(slice.input.value) === Number(culprit.slice) &&
      Number(worker.input.value) === Number(culprit.worker),
  };
}

/**
 * It lasts as long as the panel, so that no change in the run takes away what was read.
 * @param {Run} run @param {Culprit | null} culprit Its log is the first that is shown.
 * @param {string} id @param {AbortSignal} signal
 */
export function logsOf(run, culprit, id, signal) {
  const text = h("pre", { class: "log", tabindex: "0", "aria-label": "Lines" });
  const [offer, note] = [h("div"), h("div")];
  const pause = h("div", { class: "pause", "aria-live": "polite" });
  const choices = choicesOf(run, startAnew);
  let reading = new AbortController();
  /** @type {{read: LogLine[], shown: LogLine[], log?: Log, failure?: Failure}} */
  let now = { read: [], shown: [] };

  function isHeld() {
    const selection = getSelection();
    const isSelected = !selection?.isCollapsed && text.contains(selection?.anchorNode ?? null);
    return isSelected || text.scrollTop + text.clientHeight < text.scrollHeight - 8;
  }

  function resume() {
    getSelection()?.removeAllRanges();
    text.scrollTop = text.scrollHeight;
    text.focus({ preventScroll: true });
    draw();
  }

  /** @returns {Child[]} */
  function noteOf() {
    if (now.failure) return [gap(now.failure)];
    if (!now.log) return [quiet("Reading the log…")];
    if (now.log.has_log) {
      const none = isOver(run) ? "The log is empty." : "No lines yet.";
      return absence({ shown: now.read.length, none });
    }
    const words = now.read.length
      ? "This log is no longer in the cluster. These are the lines that were read before it went."
      : "No log was found. The worker's pod has gone, or has not started.";
    return [labelled("unknown", words)];
  }

  function draw() {
    const isPaused = isHeld();
    if (!isPaused && now.shown !== now.read) {
      now.shown = now.read;
      const content = textOf(now.read, "all" in choices.query());
      if (content !== text.textContent) text.textContent = content;
      text.scrollTop = text.scrollHeight;
    }
    const last = now.shown.at(-1);
    const seen = now.read.findLastIndex((it) => it.time === last?.time && it.line === last.line);
    const unseen = now.read.length - 1 - seen;
    pause.hidden = !isPaused || (isOver(run) && unseen === 0);
    show(waiting, unseen, () => [
      unseen ? `Paused, with ${count(unseen, "new line")}` : "Paused while you read",
    ]);
    show(note, [now.failure, now.log?.has_log, now.read.length > 0, isOver(run)], noteOf);
    show(offer, culprit && !choices.has(culprit) ? culprit : null, (it) => [
      it && button(`Show ${it.name}, which failed first`, () => showCulprit(it), "culprit"),
    ]);
    choices.earlier.hidden = run.restarts + run.preemptions === 0;
  }

  function read() {
    reading.abort();
    reading = new AbortController();
    poll(
      "logs",
      { id, ...choices.query() },
      {
        signal: AbortSignal.any([signal, reading.signal]),
        every: () => (isOver(run) ? 60000 : 2000),
      },
      (/** @type {Log} */ log) => {
        now = { read: joinedWith(now.read, log), shown: now.shown, log };
        draw();
      },
      (failure) => {
        now.failure = failure;
        draw();
      },
    );
  }

  function startAnew() {
    now = { read: [], shown: [] };
    text.textContent = "";
    draw();
    read();
  }

  /** @param {Culprit} chosen */
  function showCulprit(chosen) {
    choices.choose(chosen);
    text.focus();
    startAnew();
  }

  const waiting = h("span");
  pause.append(waiting, button("Follow", resume));
  text.onscroll = draw;
  document.addEventListener("selectionchange", draw, { signal });
  if (culprit) choices.choose(culprit);
  startAnew();
  return {
    element: section(
      "Logs",
      choices.element,
      offer,
      note,
      h("div", { class: "reel" }, text, pause),
    ),
    /** @param {Run} latest @param {Culprit | null} blamed */
    update(latest, blamed) {
      const hasChanged = latest.status !== run.status || latest.restarts !== run.restarts;
      [run, culprit] = [latest, blamed];
      draw();
      if (hasChanged) read();
    },
  };
}
