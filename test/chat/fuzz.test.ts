import * as fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { formatTranscript, parseTranscript } from '../../src/chat/format.ts';
import { Journal } from '../../src/chat/journal.ts';
import { formatMarkdown } from '../../src/chat/markdown.ts';
import { outcomeOf } from '../../src/chat/messages.ts';
import { placeOf } from '../../src/chat/places.ts';
import { replayOf } from '../../src/chat/replay.ts';
import { Store } from '../../src/chat/store.ts';
import { startChat } from './support.ts';

const SEED = 20270102;

test('a conversation with any value in any field is refused, or can be shown, retold and written', async () => {
  const callKeys = ['id', 'name', 'command', 'detail', 'diff', 'output', 'status'];
  const keys = ['id', 'role', 'content', 'timestamp', 'attachments', 'notes', 'images', 'toolCalls', 'status', 'error'];
  const topKeys = ['name', 'sessionId', 'createdAt', 'lastActive', 'threads', 'session', 'stats', 'messages'];
  const values = [null, 0, 7, true, '', 'x', '../x', [], [null], ['x'], {}, { x: {} }, { toString: 1 }];
  const change = (names) => fc.dictionary(fc.constantFrom(...names), fc.constantFrom(...values), { maxKeys: 1 });
  const changes = fc.tuple(change(topKeys), change([...keys, 'opening', 'notice']), change(callKeys));
  await fc.assert(
    fc.property(changes, ([top, own, call]) => {
      const message = {
        role: 'assistant',
        content: 'a',
        status: 'failed',
        toolCalls: [{ name: 'Bash', ...call }],
        ...own,
      };
      let transcript;
      try {
        transcript = parseTranscript(JSON.stringify({ messages: [message], ...top }));
      } catch (error) {
        return void expect(error.message).toMatch(/^[\w.]+: Invalid input/);
      }
      expect(String(formatMarkdown({ agent: 'ada', file: 'a.json' }, transcript))).not.toContain('[object');
      expect(replayOf(transcript.messages, 'a.md') ?? '').not.toContain('[object');
      expect(outcomeOf(transcript.messages).result).toBeTypeOf('string');
      expect(parseTranscript(String(formatTranscript(transcript)))).toEqual(transcript);
    }),
    { seed: SEED, numRuns: 1500 },
  );
});

test('messages that are all alike get ids of their own', () => {
  const { messages } = parseTranscript(JSON.stringify({ messages: Array(20_000).fill({ role: ' User' }) }));
  expect([new Set(messages.map(({ id }) => id)).size, messages[0].role]).toEqual([20_000, 'user']);
});

test('whatever a crash left in the journal reaches the file once and in order, also if that is cut short', async () => {
  const { engine } = await startChat();
  const store = new Store(engine);
  const journal = new Journal(engine, store);
  const some = fc.array(fc.string({ unit: 'binary', minLength: 1 }), { maxLength: 4 });
  let count = 0;
  await fc.assert(
    fc.property(some, some, fc.nat(4), fc.boolean(), (turn, queued, saved, cutShort) => {
      const place = placeOf(engine.vault, { agent: 'ada', conversation: `c${count++}` });
      const messages = [...turn, ...queued].map((content, at) => ({ id: `m${at}`, role: 'user', content }));
      store.save(place, messages.slice(0, Math.min(saved, turn.length)));
      messages.forEach((message, at) => journal.put(place, message, at < turn.length ? at : null));
      if (cutShort && messages.length > 0) {
        vi.spyOn(journal, 'remove').mockImplementationOnce(() => expect.unreachable('cut short'));
        expect(() => journal.recover(place)).toThrow('cut short');
      }
      journal.recover(place);
      const stored = store.open(place).messages;
      expect(stored.filter(({ role }) => role === 'user')).toMatchObject(messages);
      expect(stored.filter(({ role }) => role === 'assistant')).toHaveLength(Math.min(turn.length, 1));
      expect(journal.places()).toEqual([]);
    }),
    { seed: SEED, numRuns: 25 },
  );
});
