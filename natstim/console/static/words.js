// Numbers, dates and sessions as the page words them.

export const count = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** To four significant digits. Text passes unchanged. */
export const short = (value) =>
  typeof value === "number" ? String(Number(value.toPrecision(4))) : value;

export const minutes = (seconds) => `${Math.ceil(seconds / 60)} min`;

const DATE = new Intl.DateTimeFormat([], { dateStyle: "medium", timeStyle: "short" });
export const date = (iso) => DATE.format(new Date(iso));

export const factors = (levels) =>
  Object.entries(levels)
    .map(([name, level]) => `${name} ${short(level)}`)
    .join(", ");

export const who = ({ subject, protocol, simulated }) =>
  `${subject} in ${protocol}${simulated ? " (simulated)" : ""}`;

export const shortId = ({ id }) => id.slice(0, 9);
