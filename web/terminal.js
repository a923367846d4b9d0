// Text that a program wrote for a terminal.

// Titles and links, colours and cursor movements, character sets, and then single controls.
const controls =
  // biome-ignore lint/suspicious/noControlCharactersInRegex: they are what it is to find
  /\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b\[[0-?]*[ -/]*[@-~]|\x1b[()][0-~]|[\x00-\x08\x0b-\x1f\x7f-\x9f]/g;
// The same as slipway spells them out when it quotes a worker.
const spelledOut = /\\x1b(?:\].*?(?:\\x07|\\x1b\\)|\[[0-?]*[@-~]|[()][0-~])/g;

/** Without colours, and of a progress bar its last state. @param {string} line */
export const plain = (line) =>
  line
    .split("\r")
    .map((state) => state.replace(controls, ""))
    .findLast(Boolean) ?? "";

/** For what slipway has quoted from a worker. @param {string} text */
export const plainQuote = (text) => text.replace(spelledOut, "").split("\n").map(plain).join("\n");
