// Numbers and durations in words. Times are in epoch seconds.

export const HOUR = 3600;
export const DAY = 24 * HOUR;

export const seconds = (iso) => Date.parse(iso) / 1000;

export const count = (number) =>
  number.toLocaleString("en", number < 1e6 ? {} : { notation: "compact", maximumSignificantDigits: 3 });

export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

export function percent(share) {
  if (share > 0 && share < 0.005) return "<1%";
  return share >= 0.995 && share < 1 ? ">99%" : `${Math.round(100 * share)}%`;
}

export function span(duration) {
  if (duration < 59.5 * 60) return `${Math.max(Math.round(duration / 60), 1)} min`;
  if (duration < 2 * DAY) return `${Math.round(duration / HOUR)} h`;
  return duration < 730 * DAY ? `${Math.round(duration / DAY)} days` : `${Math.round(duration / DAY / 365)} years`;
}

export const ago = (time, now) => (now - time < 60 ? "just now" : `${span(now - time)} ago`);
