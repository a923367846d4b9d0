// Approving and stopping. Each asks first, and names the run by its id.
import { gap } from "./absence.js";
import { badge, byId, caution, complaint, fill, h, quiet } from "./dom.js";
import { reviewOf } from "./review.js";
import { isOver, sizeOf } from "./runs.js";
import { ask, failureOf } from "./server.js";
import { plainQuote } from "./terminal.js";

/** What the question that was last put is waiting for. */
let asking = new AbortController();

/** @param {HTMLElement} message @param {boolean} stays Until it is clicked. */
function toast(message, stays = false) {
  const element = h("div", { class: "card" }, message);
  element.onclick = () => element.remove();
  byId("toasts").append(element);
  if (!stays) setTimeout(() => element.remove(), 6000);
  return element;
}

/** Why there was nothing to do. @param {Summary} run */
function needless(run) {
  if (!isOver(run)) return h("p", {}, `${run.approved_by} had already approved ${run.name}.`);
  const words = `${run.name} had already ended, so nothing was changed. `;
  return h("p", {}, words, badge(run.status), ` ${plainQuote(run.message)}`);
}

/** @param {"approve" | "stop"} verb @param {Run} run */
async function perform(verb, run) {
  const [doing, done] = verb === "stop" ? ["Stopping", "Stopped"] : ["Approving", "Approved"];
  const progress = toast(h("p", {}, `${doing} ${run.name}…`), true);
  await ask(verb, { id: run.id }, { method: "POST" }).then(
    (it) => (it.changed ? toast(h("p", {}, `${done} ${run.name}.`)) : toast(needless(it), true)),
    (error) => toast(complaint(failureOf(error)), true),
  );
  progress.remove();
}

/**
 * Nobody can approve what they have not been shown.
 * @param {Run} run @param {HTMLElement} body @param {HTMLButtonElement} yes
 */
async function showReview(run, body, yes) {
  const { signal } = asking;
  fill(body, quiet("Reading what it would run…"));
  try {
    /** @type {{status: string, review: Review | null}} */
    const { status, review } = await ask("review", { id: run.id }, { signal });
    if (!review) return fill(body, caution("It no longer awaits approval. ", badge(status)));
    fill(body, ...reviewOf(review));
    yes.disabled = false;
  } catch (error) {
    if (!signal.aborted) fill(body, gap(failureOf(error)));
  }
}

/** @param {"approve" | "stop"} verb @param {Run} run */
export function propose(verb, run) {
  const dialog = /** @type {HTMLDialogElement} */ (byId("question"));
  const label = verb === "stop" ? "Stop" : "Approve";
  const outcome =
    verb === "stop"
      ? "Its workers end, and it cannot be resumed."
      : `It joins queue ${run.queue}, and starts when there is room.`;
  asking.abort();
  asking = new AbortController();
  dialog.dataset.verb = verb;
  byId("question-title").textContent = `${label} ${run.name}?`;
  byId("question-text").textContent =
    `${sizeOf(run)} in namespace ${run.namespace}, submitted by ${run.submitter ?? "someone unknown"}. ${outcome}`;
  const yes = /** @type {HTMLButtonElement} */ (byId("question-yes"));
  yes.textContent = label;
  yes.className = verb;
  yes.disabled = verb === "approve";
  yes.onclick = () => {
    dialog.close();
    perform(verb, run);
  };
  byId("question-no").onclick = () => dialog.close();
  fill(byId("question-review"));
  if (verb === "approve") showReview(run, byId("question-review"), yes);
  dialog.showModal();
}
