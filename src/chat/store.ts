import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { explain, Fault } from '../platform/errors.ts';
import { MEGABYTE, readText, writeText } from '../platform/files.ts';
import { iso } from '../platform/time.ts';
import type { Core } from '../runs/core.ts';
import { formatTranscript, parseTranscript, type Transcript } from './format.ts';
import { formatMarkdown } from './markdown.ts';
import { excerpt, merged } from './messages.ts';
import { markdownFile, threadOf, type Place } from './places.ts';
import type { Message, Summary, ThreadSummary } from './types.ts';

const MAX_FILE_BYTES = 400 * MEGABYTE;
const MAX_CACHED = 16;
const NAME_CHARS = 60;
const PREVIEW_CHARS = 140;

type Facts = Omit<Summary, 'agent' | 'conversation' | 'file' | 'busy'>;

/** The conversations' files. Each is parsed once, and again only when something else has changed it. */
export class Store {
  /** The most recently used is last. */
  private readonly cache = new Map<string, { stamp: string; transcript: Transcript }>();

  constructor(private readonly core: Core) {
    core.index.define('chat', [
      'CREATE TABLE chat_facts (file TEXT PRIMARY KEY, stamp TEXT, facts TEXT NOT NULL)',
      'CREATE TABLE chat_words (file TEXT PRIMARY KEY, stamp TEXT, words TEXT NOT NULL)',
    ]);
  }

  /** Nothing, if there is no file. One that cannot be read is never written over. */
  read(file: string): Transcript | undefined {
    const stamp = this.stamp(file);
    if (!stamp) return undefined;
    const cached = this.cache.get(file);
    try {
      const text = () => readText(this.path(file), MAX_FILE_BYTES) ?? '';
      return this.remember(file, stamp, cached?.stamp === stamp ? cached.transcript : parseTranscript(text()));
    } catch (error) {
      throw new Fault('invalid', `${file} cannot be read. ${explain(error)} Correct it, or delete the conversation.`);
    }
  }

  /** A thread, or a conversation that is kept apart, is empty until its first message. */
  open(place: Place): Transcript {
    const found = this.read(place.file);
    if (found) return found;
    const { agent, conversation, thread, parent, listed } = place;
    if (!parent && listed)
      throw new Fault('not_found', `${agent} has no conversation "${conversation}". \`flotilla chats\` lists them.`);
    if (!parent) return this.blank();
    const anchorIndex = this.open(parent).messages.findIndex(({ id, role }) => id === thread && role === 'assistant');
    if (anchorIndex < 0) throw new Fault('not_found', `The conversation has no finished reply "${thread}".`);
    return { anchorMessageId: thread, anchorIndex, ...this.blank() };
  }

  blank(): Transcript {
    const now = iso(this.core.now());
    return { sessionId: null, messages: [], createdAt: now, lastActive: now };
  }

  /** Changes the file as it is now. The transaction keeps other processes out from the read to the write. */
  update(place: Place, change: (transcript: Transcript) => Partial<Transcript>): Transcript {
    return this.core.db.transaction(() => {
      const current = this.read(place.file) ?? (place.parent ? this.open(place) : this.blank());
      const next = { ...current, ...change(current) };
      writeText(this.path(place.file), formatTranscript(next));
      return this.remember(place.file, this.stamp(place.file) ?? '', next);
    });
  }

  /** Adds or replaces messages. A conversation is named after its first one. */
  save(place: Place, messages: Message[], change: Partial<Transcript> = {}): Transcript {
    const first = messages[0];
    // A selection is quoted above the question, and the question makes the better name.
    const asked = first?.content.replace(/^(>.*\n)+\n(?=\S)/, '');
    const title = excerpt(asked || first?.attachments?.[0] || '', NAME_CHARS) || undefined;
    return this.update(place, (current) => ({
      name: current.name || place.parent || current.messages.length > 0 ? current.name : title,
      messages: merged(current.messages, messages),
      lastActive: iso(this.core.now()),
      ...change,
    }));
  }

  /** Enters a thread in its conversation, and gives the entry. */
  linkThread({ file, parent, thread }: Place): ThreadSummary | undefined {
    const transcript = this.read(file);
    if (!parent || !thread || !transcript) return undefined;
    const { createdAt = '', lastActive = '', messages } = transcript;
    const entry = { path: file, createdAt, messageCount: messages.length, lastActive };
    this.update(parent, ({ threads }) => ({ threads: { ...threads, [thread]: { ...threads?.[thread], ...entry } } }));
    return entry;
  }

  /** Writes the readable copy, and those of its threads that have none yet. */
  copy(place: Place): string {
    const transcript = this.open(place);
    writeText(this.path(markdownFile(place.file)), formatMarkdown(place, transcript));
    const threads = place.parent ? [] : Object.keys(transcript.threads ?? {}).map((id) => threadOf(place, id));
    for (const thread of threads)
      if (this.stamp(thread.file) && !existsSync(this.path(markdownFile(thread.file)))) this.copy(thread);
    return markdownFile(place.file);
  }

  /** What a list shows of it, from the index while the file is unchanged. */
  facts(file: string): Facts {
    const { index } = this.core;
    const stamp = this.stamp(file) ?? '';
    const row = index.get<{ facts: string }>('SELECT facts FROM chat_facts WHERE file = ? AND stamp = ?', file, stamp);
    if (row) return JSON.parse(row.facts) as Facts;
    let transcript;
    try {
      transcript = this.read(file) ?? this.blank();
    } catch (error) {
      return { name: 'Unreadable', message_count: 0, preview: '', problem: explain(error) };
    }
    const { name, createdAt, lastActive, messages } = transcript;
    const facts = {
      name: name || 'Untitled',
      created_at: createdAt ?? messages[0]?.timestamp,
      last_active: lastActive ?? messages.at(-1)?.timestamp,
      message_count: messages.length,
      preview: excerpt(messages.findLast(({ content, notice }) => content && !notice)?.content ?? '', PREVIEW_CHARS),
    };
    index.run('INSERT OR REPLACE INTO chat_facts VALUES (?, ?, ?)', file, stamp, JSON.stringify(facts));
    return facts;
  }

  /** Whether a word, in lower case, was said in it. Only a search indexes the text, so that a turn does not pay for it. */
  mentions(file: string, word: string): boolean {
    const { index } = this.core;
    const stamp = this.stamp(file) ?? '';
    if (!index.get('SELECT 1 FROM chat_words WHERE file = ? AND stamp = ?', file, stamp)) {
      const said = this.read(file)?.messages.map(({ content }) => content) ?? [];
      index.run('INSERT OR REPLACE INTO chat_words VALUES (?, ?, ?)', file, stamp, said.join('\n').toLowerCase());
    }
    return index.get('SELECT 1 FROM chat_words WHERE file = ? AND instr(words, ?)', file, word) !== undefined;
  }

  forget(file: string): void {
    this.cache.delete(file);
    for (const table of ['chat_facts', 'chat_words']) this.core.index.run(`DELETE FROM ${table} WHERE file = ?`, file);
  }

  private remember(file: string, stamp: string, transcript: Transcript): Transcript {
    this.cache.delete(file);
    this.cache.set(file, { stamp, transcript });
    for (const old of [...this.cache.keys()].slice(0, -MAX_CACHED)) this.cache.delete(old);
    return transcript;
  }

  private stamp(file: string): string | undefined {
    const stat = statSync(this.path(file), { throwIfNoEntry: false });
    return stat && `${stat.ino} ${stat.size} ${stat.mtimeMs} ${stat.ctimeMs}`;
  }

  private path(file: string): string {
    return join(this.core.vault.root, file);
  }
}
