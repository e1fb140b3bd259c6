// Dates as the user's calendar has them. Only the browser knows its own time zone.

import { byId } from "./page.js";

const DAY = 86_400_000;

function formatter(language, options) {
  try {
    return new Intl.DateTimeFormat(language, { ...options, timeZone: byId("sidebar").dataset.timeZone || undefined });
  } catch {
    // A zone that is newer than this browser.
    return new Intl.DateTimeFormat(language, options);
  }
}

const numbers = formatter("en-US", { year: "numeric", month: "numeric", day: "numeric" });
const months = formatter(document.documentElement.lang, { year: "numeric", month: "long" });
const days = formatter(document.documentElement.lang, { dateStyle: "medium" });

// Counted on the calendar, since a day on which the clocks change is not 24 hours long.
function dayNumber(time) {
  const { year, month, day } = Object.fromEntries(numbers.formatToParts(time).map(({ type, value }) => [type, value]));
  return Date.UTC(year, month - 1, day) / DAY;
}

export function dateGroup(time) {
  const names = byId("chats").dataset;
  const age = dayNumber(new Date()) - dayNumber(time);
  if (age <= 0) return names.today;
  if (age === 1) return names.yesterday;
  if (age <= 7) return names.week;
  return age <= 30 ? names.month : months.format(time);
}

export const shortDate = (time) => days.format(time);
