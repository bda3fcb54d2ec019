import { MEGABYTE } from '../platform/files.ts';

export const MAX_MESSAGE_BYTES = 64 * MEGABYTE;
/** A server may send so many lines a second for ever, and so many more in a burst. */
const STEADY_LINES = 200;
const BURST_LINES = 50_000;
const NEWLINE = 10;

/** Watches what a server sends, which the engine must hold in memory and parse line by line. */
export class FloodGauge {
  private bytes = 0;
  private lines = 0;
  private since = performance.now();

  /** `ends` are the texts that finish a message. */
  constructor(private readonly ends: string[]) {}

  /** What is wrong, once this chunk is too much. */
  add(chunk: Uint8Array): string | undefined {
    const data = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
    this.bytes += data.length;
    if (this.bytes > MAX_MESSAGE_BYTES) return `It sent a message of over ${MAX_MESSAGE_BYTES / MEGABYTE} MB.`;
    if (this.ends.some((end) => data.includes(end))) this.bytes = 0;
    if (this.ends.length === 0) return undefined;
    const now = performance.now();
    this.lines = Math.max(0, this.lines - ((now - this.since) / 1000) * STEADY_LINES);
    this.since = now;
    for (let at = -1; (at = data.indexOf(NEWLINE, at + 1)) >= 0;) this.lines++;
    return this.lines > BURST_LINES ? 'It sent tens of thousands of lines without a pause.' : undefined;
  }
}

/** The same response, with a body that fails if it floods. */
export function gauged(response: Response, onFlood?: (what: string) => void): Response {
  if (!response.body) return response;
  const streams = /text\/event-stream/i.test(response.headers.get('content-type') ?? '');
  const gauge = new FloodGauge(streams ? ['\n\n', '\r\n\r\n'] : []);
  const checked = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      const flood = gauge.add(chunk);
      if (!flood) return controller.enqueue(chunk);
      onFlood?.(flood);
      throw new Error(flood);
    },
  });
  const { url, redirected } = response;
  const copy = new Response(response.body.pipeThrough(checked), response);
  return Object.defineProperties(copy, { url: { value: url }, redirected: { value: redirected } });
}
