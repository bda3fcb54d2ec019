import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { glimpse, visible } from '../../src/hooks/scrub.ts';
import { isCorrection, permissionAnswer, testOutcome } from '../../src/hooks/signals.ts';
import { claudeReader } from '../../src/hooks/transcripts/claude.ts';
import { codexReader } from '../../src/hooks/transcripts/codex.ts';
import { copilotReader } from '../../src/hooks/transcripts/copilot.ts';
import { learnable } from '../../src/learnings/compose.ts';
import { parseLearning } from '../../src/learnings/parse.ts';
import { periodIn } from '../../src/learnings/period.ts';
import { formatNote } from '../../src/vault/edit.ts';
import { writeFiles } from '../support/world.ts';
import { openStore } from './support.ts';

const seeded = { seed: 8, numRuns: 100 };
const textOf = (...pieces) => fc.array(fc.constantFrom(...pieces), { maxLength: 12 }).map((all) => all.join(''));

test('any value under any key is a note, or a stated problem', async () => {
  const keys = `id title key_insight project confidence tags entities causal_relations links provenance created
    superseded_by quarantine session_id speaker proof_count`.split(/\s+/);
  const body = textOf('# ', '## Solution', '\n', '**How to apply:**', '[[', ']]', '<!--', 'Ana: ', '```', 'x');
  const data = fc.dictionary(fc.constantFrom(...keys), fc.jsonValue({ maxDepth: 2 }));
  await fc.assert(
    fc.property(data, body, fc.json(), (data, body, sidecar) => {
      const { id, title, confidence } = parseLearning('documents/a.md', '', formatNote(data, body), sidecar);
      expect([id, title]).toEqual([expect.stringMatching(/^.+$/), expect.stringMatching(/^.+$/)]);
      expect(confidence >= 0 && confidence <= 1).toBe(true);
    }),
    seeded,
  );
});

test('no row of a transcript stops its reader', async () => {
  const words = `type role message content payload data text id name input arguments output call_id tool_use_id`;
  const kinds = `user assistant text tool_use tool_result response_item event_msg message function_call
    function_call_output custom_tool_call user.message assistant.message tool.execution_start tool.execution_complete`;
  const { row } = fc.letrec((tie) => ({
    row: fc.dictionary(fc.constantFrom(...words.split(' ')), tie('value'), { minKeys: 2, maxKeys: 4 }),
    value: fc.oneof(
      { maxDepth: 2 },
      { arbitrary: fc.constantFrom(...kinds.split(/\s+/), null, 1), weight: 3 },
      { arbitrary: tie('row'), weight: 2 },
      { arbitrary: fc.array(tie('value'), { maxLength: 2 }), weight: 1 },
    ),
  }));
  const rows = fc.tuple(fc.constantFrom(...kinds.split(/\s+/)), row).map(([type, rest]) => ({ ...rest, type }));
  await fc.assert(
    fc.property(fc.array(rows, { minLength: 5, maxLength: 10 }), (all) => {
      for (const reader of [claudeReader, codexReader, copilotReader])
        for (const step of all.flatMap(reader())) expect(step.text).toBeTypeOf('string');
    }),
    { ...seeded, numRuns: 40 },
  );
});

test('what is private stays out, however the tags are mixed', async () => {
  const tags = textOf('<private>', '<PRIVATE a="b">', '</private>', '<flotilla-learnings>', '<', 'x');
  await fc.assert(
    fc.property(tags, tags, (before, after) => {
      for (const clean of [learnable, visible, glimpse])
        expect(clean(`${before}<private>walrus</private>${after}`)).not.toContain('walrus');
    }),
    seeded,
  );
});

test('any date in a query is a period or none', async () => {
  await fc.assert(
    fc.property(textOf('2026', '9999', '-', '13', '00', ' ', 'in ', 'may', 'last ', '999 ', 'years'), (query) =>
      (periodIn(query, 0)?.span ?? []).every((time) => new Date(time).toISOString()),
    ),
    seeded,
  );
});

// Each of these would take very long if a pattern went back over the text.
test.each(['<flotilla-learnings>', '<!--', '[[', '**How to apply:** \n', '## Solution\n', '\n', ' ', 'use a ', 'aB'])(
  '200 kB of %j is read',
  async (piece) => {
    const text = piece.repeat(200_000 / piece.length);
    const { store, ids } = await openStore({});
    writeFiles(store.root, { 'documents/big.md': `Walrus\n${text}.` });
    store.refresh();
    expect(await ids(`walrus ${text}`)).toEqual(['big']);
    expect(learnable(text)).toBe(text);
    expect([isCorrection(text), permissionAnswer(text), testOutcome('test', text, false)]).not.toContain(true);
  },
);
