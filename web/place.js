// Where the reader is. It is all in the address, so reloading and going back work.

/** @param {string} name */
export const place = (name) => new URLSearchParams(location.hash.slice(1)).get(name) ?? "";

/** The address of the same place with these changes. @param {Record<string, string>} changes */
function addressOf(changes) {
  const all = { ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))), ...changes };
  return `#${new URLSearchParams(Object.entries(all).filter(([, value]) => value))}`;
}

/** A filter is for the view that it was given in. @param {Record<string, string>} changes */
export function go(changes, { replace = false } = {}) {
  const isLeaving = changes.view && changes.view !== (place("view") || "map");
  const address = addressOf(isLeaving ? { filter: "", ...changes } : changes);
  history[replace ? "replaceState" : "pushState"](null, "", address);
  dispatchEvent(new Event("hashchange"));
}

/** Attributes that make an element lead there. @param {Record<string, string>} changes */
export const leadsTo = (changes) => ({ "data-go": JSON.stringify(changes), tabindex: "0" });

export const noPanel = { run: "", pool: "", host: "", validation: "" };

/** @param {string} id */
export const toRun = (id) => leadsTo({ ...noPanel, run: id });

/** @param {string} id */
export const toValidation = (id) => leadsTo({ ...noPanel, validation: id });

/** @param {string} name */
export const toPool = (name) => leadsTo({ ...noPanel, pool: name });

/** @param {string} name */
export const toHost = (name) => leadsTo({ ...noPanel, host: name });

/** A test of whether some texts hold every word of the filter. */
export function filter() {
  const words = place("filter").toLowerCase().split(/\s+/).filter(Boolean);
  /** @param {() => (string | null)[]} texts */
  return (texts) => {
    if (words.length === 0) return true;
    const text = texts().join(" ").toLowerCase();
    return words.every((word) => text.includes(word));
  };
}
