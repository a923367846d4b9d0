// The one way to say that nothing is shown, which tells four reasons apart: there is none, a filter
// hides it, the reader may not see it, or it is not known.
import { explanation, h, number } from "./dom.js";
import { leadsTo } from "./place.js";
import { board } from "./server.js";

const labels = { filtered: "Hidden", forbidden: "Not allowed", unknown: "Unknown" };

/** @param {Failure} failure */
export const kindOfGap = ({ code }) =>
  code === "filtered" ? code : code === "permission-denied" ? "forbidden" : "unknown";

/** @param {Failure} failure */
export const labelOf = (failure) => labels[kindOfGap(failure)].toLowerCase();

/** @param {keyof typeof labels} kind @param {Child[]} words */
export function labelled(kind, ...words) {
  const label = h("span", { class: "tag" }, labels[kind]);
  return h("p", { class: "absence", "data-absence": kind }, label, " ", ...words);
}

/** A request's failure, or a row of `board.gaps`. @param {Failure} failure */
export const gap = (failure) => labelled(kindOfGap(failure), explanation(failure));

/**
 * What a list lacks, to go below it. It says `none` only if all was read and nothing is hidden.
 * @param {{shown: number, hidden?: number, failure?: Failure | null, none: string}} list
 * @returns {Child[]}
 */
export function absence({ shown, hidden = 0, failure, none }) {
  const isEmpty = shown === 0 && hidden === 0 && !failure;
  return [
    isEmpty && h("p", { class: "absence", "data-absence": "none" }, none),
    hidden > 0 &&
      labelled(
        "filtered",
        `The filter hides ${number(hidden)}${shown ? " more" : ""}. `,
        h("span", { class: "link", ...leadsTo({ filter: "" }) }, "Clear it"),
      ),
    !!failure && gap(failure),
  ];
}

/** Those rows of `board.gaps` that there are, each once. @param {string[]} keys */
export function gapsIn(...keys) {
  const all = keys.flatMap((key) => board.gaps.get(key) ?? []);
  return [...new Map(all.map((it) => [it.cause, it])).values()];
}

/**
 * Why a run that the board lacks may still be in the cluster. With no reason, it has left.
 * @param {Run} [seen] What the board last had of it.
 */
export const gapForRun = (seen) => board.gaps.get(seen ? `runs/${seen.namespace}` : "runs");
