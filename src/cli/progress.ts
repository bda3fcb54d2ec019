import { grouped, transient } from './output.ts';

/**
 * Says what is being done, and how much of it is done if that is known. It is cheap enough to call for every item.
 * `''` takes the line away until the next report.
 */
export type Report = (doing: string, done?: number, total?: number) => void;

/** Quick work shows nothing. */
const QUIET_MS = 300;
const REDRAW_MS = 100;
const BAR_COLUMNS = 24;

/** Figures first: a narrow terminal cuts the end. */
export function progressLine(seconds: number, doing: string, done?: number, total?: number): string {
  if (done === undefined || !total) return `${seconds} s  ${doing}${done === undefined ? '' : ` (${grouped(done)})`}`;
  const filled = Math.round(Math.min(done / total, 1) * BAR_COLUMNS);
  return `${'█'.repeat(filled).padEnd(BAR_COLUMNS, '░')} ${grouped(done)}/${grouped(total)}  ${doing}`;
}

/** One line at the foot of the terminal for as long as `work` takes. */
export async function withProgress<T>(work: (report: Report) => T | Promise<T>): Promise<T> {
  const began = Date.now();
  let due = began + QUIET_MS;
  let latest: Parameters<Report> | undefined;
  let over = false;
  const draw = () => {
    const now = Date.now();
    if (over || !latest?.[0] || now < due) return;
    due = now + REDRAW_MS;
    transient(progressLine(Math.floor((now - began) / 1000), ...latest));
  };
  // Reports draw too, because work that never yields keeps the timer from firing.
  const timer = setInterval(draw, REDRAW_MS).unref();
  try {
    return await work((...state) => {
      latest = state;
      if (!state[0]) transient('');
      draw();
    });
  } finally {
    over = true;
    clearInterval(timer);
    transient('');
  }
}
