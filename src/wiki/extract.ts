import { execFile, type ExecFileException } from 'node:child_process';
import { extname } from 'node:path';
import { promisify } from 'node:util';
import { Fault } from '../platform/errors.ts';
import { MEGABYTE } from '../platform/files.ts';
import { packageFile } from '../platform/package.ts';
import { clipped } from '../platform/text.ts';

/** Far more than a keeper reads in a night, and few enough to hold in memory. */
export const MAX_SOURCE_MEGABYTES = 100;
/** Some 2,000 printed pages, which take a month of nights at the default budget. */
const MAX_TEXT_CHARS = 5_000_000;
/** What turning one document into text may take. */
const LIMITS = { seconds: 120, megabytes: 1500 };
const MAX_REASON_CHARS = 300;

/** A pasted picture has no words, and would cost more than the whole note. */
const EMBEDDED = /data:[\w/+.-]+;base64,[\w+/=]+|\0/g;
const TEXT = /^\.(md|markdown|mdx|txt|text|rst|org|adoc|csv|tsv|vtt|srt)$/i;
const FORMATS = ['html', 'htm', 'pdf', 'docx', 'eml'] as const;
export type Format = (typeof FORMATS)[number];

export const formatOf = (file: string) => FORMATS.find((format) => extname(file).toLowerCase() === `.${format}`);
export const isPlainText = (file: string): boolean => TEXT.test(extname(file));
export const isReadable = (file: string): boolean => isPlainText(file) || formatOf(file) !== undefined;

/** The line that stands in an email's text for an attachment that gave none, and the names in such lines. */
export const unreadLine = (name: string): string => `[Attachment not read: ${name}]`;
export const unreadIn = (text: string): string[] => text.match(/(?<=^\[Attachment not read: ).*(?=\]$)/gm) ?? [];

const tooLong = () =>
  new Fault('invalid', `It holds over ${MAX_TEXT_CHARS / 1e6} million characters of text. Split it.`);

export function decode(bytes: Buffer): string {
  // Notepad's "Unicode" is UTF-16, and says so in its first two bytes.
  const encoding = bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf-16le' : 'utf-8';
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw new Fault('invalid', 'The file is not UTF-8 text. Save it as UTF-8.');
  }
}

/** In a process of its own, so that an archive that inflates or a PDF that never ends cannot harm the engine. */
async function convert(format: Format, bytes: Buffer, signal: AbortSignal, { seconds, megabytes }: typeof LIMITS) {
  const program = [packageFile('dist', 'converter.cjs'), format, String(megabytes * MEGABYTE), String(seconds * 1000)];
  const running = promisify(execFile)(process.execPath, program, {
    env: {},
    signal,
    maxBuffer: 4 * MAX_TEXT_CHARS,
    windowsHide: true,
  });
  // If it ends before it has read everything, its exit says why.
  running.child.stdin?.on('error', () => undefined).end(bytes);
  try {
    return (await running).stdout;
  } catch (error) {
    const { code, signal: killed, stderr = '' } = error as ExecFileException;
    if (code === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER') throw tooLong();
    // It was stopped or could not start, which is no fault of the file.
    if (typeof code === 'string') throw error;
    const reason =
      stderr && !killed
        ? `It cannot be read as ${format}: ${clipped(String(stderr).trim(), MAX_REASON_CHARS)}`
        : `Reading it takes over ${seconds} seconds or ${megabytes} MB of memory. Split it, or export it as text.`;
    throw new Fault('invalid', reason);
  }
}

/** The words of a source. A `Fault` says what is wrong with the file. */
export async function extractText(file: string, bytes: Buffer, signal: AbortSignal, limits = LIMITS): Promise<string> {
  const format = formatOf(file);
  if (!isReadable(file))
    throw new Fault('invalid', 'This kind of file cannot be read. Use markdown, text, HTML, PDF, docx or eml.');
  const whole = format ? await convert(format, bytes, signal, limits) : decode(bytes);
  const text = whole.replace(/\r\n?/g, '\n').replace(EMBEDDED, '').trim();
  if (text.length > MAX_TEXT_CHARS) throw tooLong();
  return text;
}

/** Cuts a text into parts of at most `maxChars`, between paragraphs where it can. */
export function partsOf(text: string, maxChars: number): string[] {
  const parts = [];
  for (let from = 0; from < text.length;) {
    const window = text.slice(from, from + maxChars);
    const cut = ['\n\n', '\n', '. ', '。', ' ']
      .map((mark) => window.lastIndexOf(mark) + mark.length)
      .find((at) => at > maxChars / 2);
    const part = from + maxChars >= text.length ? window : window.slice(0, cut).replace(/(?<=.)[\uD800-\uDBFF]$/, '');
    parts.push(part);
    from += part.length;
  }
  return parts;
}
