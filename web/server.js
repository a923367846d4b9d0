// Talking to `slipway dashboard`. Addresses are relative, so each carries the token.

// The server holds a request for the board for half as long at most.
const mostSilence = 8000;
const retryPause = 3000;

/** @type {Failure} */
export const silence = {
  code: "timed-out",
  what: "slipway does not answer",
  cause: "its process may be paused, or a tunnel to it may have stalled",
  next: "resume it with `fg`, or run `slipway dashboard` again",
};

/** @type {Board} */
export const board = {
  pools: new Map(),
  hosts: new Map(),
  totals: new Map(),
  findings: new Map(),
  runs: new Map(),
  places: new Map(),
  queues: new Map(),
  classes: new Map(),
  validations: new Map(),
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

const wakers = ["visibilitychange", "recovered"];

/** Ends early when the page is looked at again, or an outage ends. @param {number} milliseconds */
function pause(milliseconds) {
  return new Promise((resolve) => {
    const end = () => {
      clearTimeout(timer);
      for (const type of wakers) document.removeEventListener(type, end);
      resolve(null);
    };
    const timer = setTimeout(end, milliseconds);
    for (const type of wakers) document.addEventListener(type, end);
  });
}

/** Has every poll ask again now. */
export const askAgain = () => document.dispatchEvent(new Event("recovered"));

/**
 * Asks now and again until `signal`, less often where an answer is slow, and soon after a failure.
 * A page that nobody looks at asks nothing.
 * @template Answer
 * @param {string} route @param {Record<string, string>} query
 * @param {{signal: AbortSignal, every: () => number}} pace
 * @param {(answer: Answer) => void} take @param {(failure: Failure) => void} fail
 */
export async function poll(route, query, { signal, every }, take, fail) {
  while (!signal.aborted) {
    const start = performance.now();
    let hasFailed = false;
    if (!document.hidden) {
      await ask(route, query, { signal }).then(take, (error) => {
        hasFailed = true;
        if (!signal.aborted) fail(failureOf(error));
      });
    }
    await pause(hasFailed ? retryPause : Math.max(every(), 4 * (performance.now() - start)));
  }
}

/**
 * Keeps `board` current. The server holds each request until it has news, or for some seconds.
 * @param {(failure: Failure | null, isNew?: boolean) => void} changed
 */
export async function followBoard(changed) {
  for (let version = 0; ; ) {
    // A browser has only six connections to one server, so hidden tabs must not each hold one.
    const query = { after: `${version}`, ...(document.hidden && version && { at_once: "true" }) };
    const watchdog = setTimeout(() => changed(silence), mostSilence);
    /** @type {News | null} */
    const news = await ask("board", query).catch((error) => {
      changed(failureOf(error));
      return null;
    });
    clearTimeout(watchdog);
    if (news?.version) {
      const isNew = news.version !== version;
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
      changed(null, isNew);
    }
    await pause(document.hidden ? 15000 : news ? 300 : 2000);
  }
}
