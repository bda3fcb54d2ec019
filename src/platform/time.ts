export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const formats = new Map<string, Intl.DateTimeFormat>();

function formatFor(timeZone: string): Intl.DateTimeFormat {
  const format = formats.get(timeZone) ?? new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' });
  formats.set(timeZone, format);
  return format;
}

/** The zone's proper name. Throws on one that does not exist. */
export const zoneName = (zone: string): string => formatFor(zone).resolvedOptions().timeZone;

/** How far the zone's clocks are ahead of UTC at an instant, in milliseconds. With no zone: this machine's. */
export function offsetAt(instant: number, zone?: string): number {
  if (!zone) return -new Date(instant).getTimezoneOffset() * MINUTE;
  const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d\d):(\d\d)/.exec(formatFor(zone).format(instant)) ?? [];
  return (sign === '-' ? -1 : 1) * (Number(hours) * HOUR + Number(minutes) * MINUTE);
}

/** What the zone's clocks show at an instant, as if it were UTC. */
export const wallClock = (instant: number, zone?: string): number => instant + offsetAt(instant, zone);

/** When the zone's clocks show this time: the first time if they show it twice, and just after the gap if never. */
export function instantOf(wall: number, zone?: string): number {
  const byEarlier = wall - offsetAt(wall - DAY, zone);
  const byLater = wall - offsetAt(wall + DAY, zone);
  if (byEarlier === byLater) return byEarlier;
  let [early, late] = [Math.min(byEarlier, byLater), Math.max(byEarlier, byLater)];
  const shown = [early, late].find((instant) => wallClock(instant, zone) === wall);
  if (shown !== undefined) return shown;
  while (late - early > 1) {
    const middle = Math.floor((early + late) / 2);
    if (wallClock(middle, zone) > wall) late = middle;
    else early = middle;
  }
  return late;
}

export const iso = (instant: number): string => new Date(instant).toISOString();

/** `YYYY-MM-DD` on this machine's calendar. */
export const localDay = (instant: number): string => iso(wallClock(instant)).slice(0, 10);

/** `YYYY-MM-DD HH:MM` on this machine's clock. */
export const localTime = (instant: number): string => iso(wallClock(instant)).slice(0, 16).replace('T', ' ');
