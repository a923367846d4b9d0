// Talking to `slipway dashboard`. Addresses are relative, so each carries the token.

/** @type {Board} */
export const board = {
  pools: new Map(),
  hosts: new Map(),
  runs: new Map(),
  queues: new Map(),
  classes: new Map(),
  validations: new Map(),
  problems: new Map(),
  gaps: new Map(),
};

/** @param {unknown} error @returns {Failure} */
export function failureOf(error) {
  if (error instanceof Error && error.cause) return /** @type {Failure} */ (error.cause);
  return {
    code: "unavailable",
    what: "cannot reach slipway",
    cause: "the dashboard may have been stopped",
    next: "run `slipway dashboard`, and open the address that it prints",
  };
}

/** @param {string} route @param {Record<string, string>} query @param {RequestInit} options */
export async function ask(route, query = {}, options = {}) {
  const response = await fetch(`api/${route}?${new URLSearchParams(query)}`, options);
  const body = await response.json();
  if (!response.ok) throw new Error(body.error.what, { cause: body.error });
  return body;
}

/** Ends early when the page is looked at again. @param {number} milliseconds */
function pause(milliseconds) {
  return new Promise((resolve) => {
    const end = () => {
      clearTimeout(timer);
      document.removeEventListener("visibilitychange", end);
      resolve(null);
    };
    const timer = setTimeout(end, milliseconds);
    document.addEventListener("visibilitychange", end);
  });
}

/**
 * Asks now and again until `signal`, and less often where an answer is slow. A page that nobody
 * looks at asks nothing.
 * @template Answer
 * @param {string} route @param {Record<string, string>} query
 * @param {{signal: AbortSignal, every: () => number}} pace
 * @param {(answer: Answer) => void} take @param {(failure: Failure) => void} fail
 */
export async function poll(route, query, { signal, every }, take, fail) {
  while (!signal.aborted) {
    const start = performance.now();
    if (!document.hidden) {
      await ask(route, query, { signal }).then(
        take,
        (error) => signal.aborted || fail(failureOf(error)),
      );
    }
    await pause(Math.max(every(), 4 * (performance.now() - start)));
  }
}

/**
 * Keeps `board` current. The server holds each request until it has news.
 * @param {(failure: Failure | null) => void} changed
 */
export async function followBoard(changed) {
  for (let version = 0; ; ) {
    // A browser has only six connections to one server, so hidden tabs must not each hold one.
    const query = { after: `${version}`, ...(document.hidden && version && { at_once: "true" }) };
    /** @type {News | null} */
    const news = await ask("board", query).catch((error) => {
      changed(failureOf(error));
      return null;
    });
    if (news?.version) {
      version = news.version;
      for (const [name, rows] of /** @type {[string, Map<string, unknown>][]} */ (
        Object.entries(board)
      )) {
        if (news.whole) rows.clear();
        for (const [key, row] of Object.entries(news.sections[name] ?? {})) {
          if (row === null) rows.delete(key);
          else rows.set(key, row);
        }
      }
      changed(null);
    }
    await pause(document.hidden ? 15000 : news ? 300 : 2000);
  }
}
