// All that a run would execute, as `ops get` shows it to an approver.
import { caution, h, prose } from "./dom.js";

/** @param {Review} review */
export function reviewOf({ programs, warning }) {
  const cards = programs.map(({ title, parts }) =>
    h(
      "div",
      { class: "program" },
      h("h4", {}, title),
      ...parts.flatMap(({ label, text }) => [
        h("small", { class: "quiet" }, label),
        h("pre", { "data-part": label }, text),
      ]),
    ),
  );
  return [warning && caution(prose(warning)), ...cards];
}
