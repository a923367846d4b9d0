// The end of a run's log, which follows it unless the reader has scrolled up.
import { complaint, fill, h, section } from "./dom.js";
import { isOver } from "./runs.js";
import { board, poll } from "./server.js";

// Each worker costs a request at every look.
const mostTogether = 16;
// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what it is to find
const controls = /\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f]/g;

/** Without colours, and of a progress bar its last state. @param {LogLine} entry */
function plain({ line, gap }) {
  if (gap) return `[the log may be cut short here: ${gap}]`;
  return (line.split("\r").findLast(Boolean) ?? "").replace(controls, "");
}

/** @param {string} label @param {number} amount */
function chooser(label, amount) {
  const input = h("input", { type: "number", min: "0", max: `${amount - 1}`, placeholder: "0" });
  return { input, label: amount > 1 && h("label", {}, label, input) };
}

/** @param {Run} run @param {AbortSignal} signal */
export function logsOf(run, signal) {
  const slice = chooser(run.kind === "service" ? "Replica" : "Slice", run.slices);
  const worker =
    run.kind === "sweep" ? chooser("Trial", 1e6) : chooser("Worker", run.hosts / run.slices);
  const all = h("input", { type: "checkbox" });
  const together = run.hosts > 1 && run.hosts <= mostTogether && h("label", {}, all, "All workers");
  const choices = h("div", { class: "choices" }, slice.label, worker.label, together);
  const text = h("pre", { class: "log", tabindex: "0" });
  const trouble = h("div");
  let reading = new AbortController();

  /** @param {LogLine[]} entries */
  function take(entries) {
    const lines = entries.map(
      (entry) => (all.checked ? `[${entry.workers.join(" ")}] ` : "") + plain(entry),
    );
    const content = lines.join("\n");
    const isAtEnd = text.scrollTop + text.clientHeight >= text.scrollHeight - 8;
    const selection = getSelection();
    const isRead =
      !isAtEnd || (!selection?.isCollapsed && text.contains(selection?.anchorNode ?? null));
    fill(trouble);
    if (isRead || content === text.textContent) return;
    text.textContent = content;
    text.scrollTop = text.scrollHeight;
  }

  function read() {
    reading.abort();
    reading = new AbortController();
    text.textContent = "";
    const wanted = {
      id: run.id,
      slice: slice.input.value,
      worker: worker.input.value,
      all: all.checked ? "true" : "",
    };
    const query = Object.fromEntries(Object.entries(wanted).filter(([, value]) => value));
    const every = () => (isOver(board.runs.get(run.id) ?? run) ? 60000 : 2000);
    poll(
      "logs",
      query,
      { signal: AbortSignal.any([signal, reading.signal]), every },
      take,
      (failure) => fill(trouble, complaint(failure)),
    );
  }

  choices.onchange = read;
  read();
  return section("Logs", choices, trouble, text);
}
