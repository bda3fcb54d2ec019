import { createHash } from 'node:crypto';
import * as z from 'zod';
import { explain } from '../platform/errors.ts';
import type { BackendName } from '../sdk/index.ts';
import type { Message, Stats, ThreadSummary } from './types.ts';

/** What we know of the CLI session `id`. It is void once another program has changed `sessionId`. */
export interface SessionRecord {
  id: string;
  backend: BackendName;
  /** A digest of each tool that it started with. */
  tools: string[];
  /** The last message that it knows. */
  seen?: string;
}

/** A conversation's or a thread's file, in Agent Fleet's format. Fields that are not named here are kept. */
export interface Transcript {
  sessionId?: string | null;
  messages: Message[];
  name?: string;
  createdAt?: string;
  lastActive?: string;
  threads?: Record<string, ThreadSummary>;
  anchorMessageId?: string;
  anchorIndex?: number;
  session?: SessionRecord;
  stats?: Stats;
}

export const NO_STATS: Stats = { turns: 0, totalTokens: 0 };

function fileSchema() {
  const text = z.string().nullish();
  const texts = z.array(z.string()).nullish();
  const message = z.object({
    ...{ id: text, role: z.string(), content: text, timestamp: text, status: text, error: text, opening: text },
    ...{ attachments: texts, notes: texts, images: texts },
    toolCalls: z
      .array(z.object({ name: z.string(), command: text, detail: text, output: text, status: text }))
      .nullish(),
  });
  return z.object({
    ...{ sessionId: text, name: text, createdAt: text, lastActive: text },
    messages: z.array(message),
    threads: z.record(z.string(), z.object({})).nullish(),
    session: z.object({ id: z.string(), tools: z.array(z.string()) }).optional(),
    stats: z.object({ turns: z.number(), totalTokens: z.number() }).optional(),
  });
}
let schema: ReturnType<typeof fileSchema> | undefined;

/** Throws an error that says what is wrong with it. */
export function parseTranscript(text: string): Transcript {
  let data: unknown;
  try {
    data = JSON.parse(text.replace(/^\uFEFF/, ''));
  } catch (cause) {
    throw new Error(`It is not JSON: ${explain(cause)}.`, { cause });
  }
  const issue = (schema ??= fileSchema()).safeParse(data).error?.issues[0];
  if (issue) throw new Error(`${issue.path.join('.') || 'The file'}: ${issue.message}.`);
  const transcript = data as Transcript;
  const ids = new Set<string>();
  for (const [at, message] of transcript.messages.entries()) {
    message.content ??= '';
    message.role = message.role.trim().toLowerCase() as Message['role'];
    message.id ||= digest(`${message.timestamp}|${message.content.slice(0, 80)}`);
    while (ids.has(message.id)) message.id = digest(`${message.id}|${at}`);
    ids.add(message.id);
  }
  return transcript;
}

export const digest = (text: string): string => createHash('sha1').update(text).digest('hex').slice(0, 16);

/** Renders each message once. Messages are replaced and never changed, so a long conversation is cheap to write again. */
export function perMessage(render: (message: Message) => string): (message: Message) => Buffer {
  const rendered = new WeakMap<Message, Buffer>();
  return (message) => {
    const bytes = rendered.get(message) ?? Buffer.from(render(message));
    rendered.set(message, bytes);
    return bytes;
  };
}

const jsonOf = perMessage((message) => `,\n    ${JSON.stringify(message, null, 2).replaceAll('\n', '\n    ')}`);

/** The same bytes as `JSON.stringify(transcript, null, 2)`, and a line break. */
export function formatTranscript(transcript: Transcript): Buffer {
  const frame = `${JSON.stringify({ ...transcript, messages: [] }, null, 2)}\n`;
  const [first, ...others] = transcript.messages.map(jsonOf);
  if (!first) return Buffer.from(frame);
  const opening = '\n  "messages": [';
  const at = frame.indexOf(opening) + opening.length;
  const [before, after] = [Buffer.from(frame.slice(0, at)), Buffer.from(`\n  ${frame.slice(at)}`)];
  return Buffer.concat([before, first.subarray(1), ...others, after]);
}
