import { posix } from 'node:path';
import { codeBlock } from '../platform/text.ts';
import { localTime } from '../platform/time.ts';
import { formatNote } from '../vault/edit.ts';
import { perMessage, type Transcript } from './format.ts';
import { markdownFile, threadFile, type Place } from './places.ts';
import type { Message, ToolUse } from './types.ts';

const NOTE = '%% A copy of the JSON file beside it, written again after each turn. Edits here are not kept. %%';

/** A folded callout. */
function toolBlock({ name, command, detail, diff, output, status = 'ok' }: ToolUse): string {
  const subject = command ? ` \`${command.replace(/[`\s]+/g, ' ')}\`` : '';
  const lines = [
    `[!${status === 'ok' ? 'example' : 'failure'}]- ${name}${subject}${status === 'ok' ? '' : ` (${status})`}`,
    detail && detail !== command && codeBlock(detail.trimEnd(), diff ? 'diff' : ''),
    output && codeBlock(output.trimEnd()),
  ];
  return lines.filter(Boolean).join('\n').replace(/^/gm, '> ');
}

const ADDRESS = /https?:|\/\/[\w%-]+[.:/]|&(#|colon|sol)|\\[:/\\]/i;
/** The first character of an embed, of the end of a link's definition, or of a tag with attributes. */
const FETCHES = /!(?=\[)|\](?=:)|<(?=style|[a-z][\w-]*[\s/])/gi;
const SCRIPTS = /(?:```|~~~)[ \t]*(?=dataviewjs)|`(?=\s?\$=)/gi;

/** Opening the note must not fetch an address, or run a script, that a model chose. A zero-width space breaks the markup. */
const defused = (text: string) =>
  (ADDRESS.test(text) ? text.replace(FETCHES, '$&\u200b') : text).replace(SCRIPTS, '$&\u200b');

const bodyOf = perMessage(({ content, notice, toolCalls, notes, images, attachments, status, error }) => {
  const attached = notes || images ? (notes ?? []).map((note) => `[[${note}]]`) : (attachments ?? []);
  const parts = [
    defused(notice ? `*${content}*` : content),
    attached.length > 0 && `Attached: ${attached.join(', ')}`,
    ...(images ?? []).map((image) => `![[${image}]]`),
    ...(toolCalls ?? []).map(toolBlock),
    status &&
      status !== 'completed' &&
      `*This turn ${status === 'failed' ? '' : 'was '}${status}.* ${defused(error ?? '')}`,
  ];
  return parts.map((part) => (part ? `\n${part.trimEnd()}\n` : '')).join('');
});

const headingOf = perMessage(({ role, timestamp }) => {
  const instant = Date.parse(timestamp);
  return `\n## ${role === 'user' ? 'You' : 'Agent'}${Number.isNaN(instant) ? '' : ` · ${localTime(instant)}`}\n`;
});

const link = (text: string, from: string, to: string) =>
  `\n[${text}](<${posix.relative(posix.dirname(from), markdownFile(to))}>)\n`;

/** The readable copy of a conversation or a thread. */
export function formatMarkdown({ agent, conversation, file, parent }: Place, transcript: Transcript): Buffer {
  const { messages, name, threads, createdAt: created, lastActive: last_active } = transcript;
  const title = parent ? 'Thread' : name || 'Untitled';
  const top = formatNote({ agent, conversation, created, last_active }, `# ${title}\n\n${NOTE}`);
  const parts: Buffer[] = [Buffer.from(top + (parent ? link('Back to the conversation', file, parent.file) : ''))];
  let previous: Message | undefined;
  for (const message of messages) {
    if (message.role === 'user' || previous?.role !== message.role) parts.push(headingOf(message));
    parts.push(bodyOf(message));
    if (threads?.[message.id]) parts.push(Buffer.from(link('Thread', file, threadFile(file, message.id))));
    previous = message;
  }
  return Buffer.concat(parts);
}
