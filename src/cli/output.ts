import { styleText } from 'node:util';
import { eastAsianWidth } from 'get-east-asian-width';
import { localTime } from '../platform/time.ts';

type Style = Parameters<typeof styleText>[0];

/** Text from files and models must not be able to drive the terminal. */
export const safe = (text: string): string =>
  text.replace(/(?![\t\n])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, (char) => (char === '\r' ? '' : '�'));

const inColour = (stream: NodeJS.WriteStream) => stream.isTTY && stream.hasColors();

export const styled = (style: Style, text: string, stream: NodeJS.WriteStream = process.stdout): string =>
  inColour(stream) ? styleText(style, safe(text), { validateStream: false }) : safe(text);

let transientShown = '';

/** A line on stderr that the next output replaces. The terminal cuts it to fit. '' only clears it. */
export function transient(text: string): void {
  if (text === transientShown) return;
  transientShown = text;
  const line = text && `\x1b[?7l${styled('dim', text.replace(/\s/g, ' '), process.stderr)}\x1b[?7h`;
  process.stderr.write(`\r${line}\x1b[K`);
}

function writeLine(stream: NodeJS.WriteStream, line: string): void {
  transient('');
  stream.write(`${line}\n`);
}

/** To stdout, which holds only what was asked for. */
export const say = (text: string, style: Style = 'reset'): void =>
  writeLine(process.stdout, style === 'reset' ? safe(text) : styled(style, text));

/** To stderr: progress, hints and errors. */
export const note = (text: string, style: Style = 'dim'): void =>
  writeLine(process.stderr, styled(style, text, process.stderr));

export const printJson = (value: unknown): void => writeLine(process.stdout, JSON.stringify(value ?? null, null, 2));

const COLOURS: [RegExp, Style][] = [
  [/^(success|ok|allow)$/, 'green'],
  [/^(failure|timeout|error|deny|interrupted)$/, 'red'],
  [/^(running|waiting|queued|stopped|cancelled|warning|ask|pending_approval|paused|disabled)$/, 'yellow'],
];

export const colourOf = (word: string): Style => COLOURS.find(([words]) => words.test(word))?.[1] ?? 'reset';

type Cell = string | number | null | undefined;

const columnsOf = (char: string) => (/[\p{M}\p{Cf}]/u.test(char) ? 0 : eastAsianWidth(char.codePointAt(0) ?? 0));
const widthOf = (text: string) =>
  /^[ -~]*$/.test(text) ? text.length : [...text].reduce((sum, char) => sum + columnsOf(char), 0);

const oneLine = (text: string) => (/[^ -~]| {2}/.test(text) ? safe(text.replace(/\s+/g, ' ')) : text);

/** Aligned columns. On a terminal, the last is cut to fit. */
export function table<Row>(rows: Row[], columns: Record<string, (row: Row) => Cell>): void {
  const readers = Object.values(columns);
  const cells = rows.map((row) => readers.map((cell) => oneLine(String(cell(row) ?? '-'))));
  const all = [Object.keys(columns).map((name) => name.toUpperCase()), ...cells];
  const widths = Object.keys(columns).map((_name, at) =>
    all.reduce((widest, row) => Math.max(widest, widthOf(row[at] ?? '')), 0),
  );
  const before = widths.slice(0, -1).reduce((sum, width) => sum + width + 2, 0);
  const room = process.stdout.isTTY ? Math.max(process.stdout.columns - before, 20) : Infinity;
  const coloured = inColour(process.stdout);
  const lines = all.map((row, line) =>
    row.map((text, at) => {
      const last = at === row.length - 1;
      const fitted = last && text.length > room ? `${[...text].slice(0, room - 1).join('')}…` : text;
      const style = !coloured ? 'reset' : line === 0 ? 'dim' : colourOf(text);
      return (
        (style === 'reset' ? fitted : styled(style, fitted)) +
        (last ? '' : ' '.repeat((widths[at] ?? 0) - widthOf(text)))
      );
    }),
  );
  writeLine(process.stdout, lines.map((row) => row.join('  ').trimEnd()).join('\n'));
}

export const when = (instant: string | null | undefined): string | undefined =>
  instant ? localTime(Date.parse(instant)) : undefined;

export const dollars = (usd: number | undefined, estimated = false): string | undefined =>
  usd === undefined
    ? undefined
    : usd > 0 && usd < 0.0001
      ? '<$0.0001'
      : `${estimated ? '~' : ''}$${usd.toFixed(usd > 0 && usd < 0.1 ? 4 : 2)}`;

/** A run that is no task's is logged under its kind and the time, as `heartbeat-1798908504756`. */
export const runName = ({ task, agent }: { task: string; agent: string }): string =>
  task.replace(/^(.*)-\d{13}$/s, (_all, kind: string) => `${kind}:${agent}`);

export const grouped = (count: number): string => String(count).replace(/\B(?=(\d{3})+$)/g, ',');

export const counted = (count: number, noun: string): string => `${grouped(count)} ${noun}${count === 1 ? '' : 's'}`;
