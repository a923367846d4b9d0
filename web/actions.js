// Approving and stopping. Each asks first, and names the run by its id.
import { byId, caution, complaint, fill, h, prose } from "./dom.js";
import { sizeOf } from "./runs.js";
import { ask, failureOf } from "./server.js";

/** By a run's id, what its approver must know. @type {Map<string, string | null>} */
export const warnings = new Map();

/** @param {HTMLElement} message @param {boolean} stays Until it is clicked. */
function toast(message, stays = false) {
  const element = h("div", { class: "card" }, message);
  element.onclick = () => element.remove();
  byId("toasts").append(element);
  if (!stays) setTimeout(() => element.remove(), 6000);
  return element;
}

/** @param {"approve" | "stop"} verb @param {Run} run */
async function perform(verb, run) {
  const [doing, done] = verb === "stop" ? ["Stopping", "Stopped"] : ["Approving", "Approved"];
  const progress = toast(h("p", {}, `${doing} ${run.name}…`), true);
  await ask(verb, { id: run.id }, { method: "POST" }).then(
    () => toast(h("p", {}, `${done} ${run.name}.`)),
    (error) => toast(complaint(failureOf(error)), true),
  );
  progress.remove();
}

/** @param {"approve" | "stop"} verb @param {Run} run */
export function propose(verb, run) {
  const dialog = /** @type {HTMLDialogElement} */ (byId("question"));
  const label = verb === "stop" ? "Stop" : "Approve";
  const outcome =
    verb === "stop"
      ? "Its workers end, and it cannot be resumed."
      : `It joins queue ${run.queue}, and starts when there is room.`;
  byId("question-title").textContent = `${label} ${run.name}?`;
  byId("question-text").textContent =
    `${sizeOf(run)} in namespace ${run.namespace}, submitted by ${run.submitter ?? "someone unknown"}. ${outcome}`;
  const warning = verb === "approve" && warnings.get(run.id);
  fill(byId("question-warning"), !!warning && caution(prose(warning)));
  const yes = byId("question-yes");
  yes.textContent = label;
  yes.className = verb;
  yes.onclick = () => {
    dialog.close();
    perform(verb, run);
  };
  byId("question-no").onclick = () => dialog.close();
  dialog.showModal();
}
