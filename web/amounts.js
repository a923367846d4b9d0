// How hours, money and shares are written. What is not known is never a zero.

const twoPlaces = new Intl.NumberFormat("en", {
  minimumFractionDigits: 2,
  maximumFractionDigits: 2,
});

/** @param {number} amount */
export const decimal = (amount) =>
  amount > 0 && amount < 0.005 ? "<0.01" : twoPlaces.format(amount);

/** @param {number | null} amount @param {string} currency */
export const money = (amount, currency) =>
  amount === null ? "unknown" : `${decimal(amount)} ${currency}`;

/** @param {number | null} share From 0 to 1. */
export const percentage = (share) => (share === null ? "unknown" : `${(100 * share).toFixed(0)}%`);
