import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { applyPlan, planChange, removeItem, versionOf } from '../../src/vault/changes.ts';
import { editNote } from '../../src/vault/edit.ts';
import { parseNote } from '../../src/vault/frontmatter.ts';
import { formatRunLog, readRunLog } from '../../src/vault/run-log.ts';
import { sourceOf } from '../../src/vault/source.ts';
import { Vault } from '../../src/vault/vault.ts';
import { filesIn, useSampleVault } from '../support/cli.ts';
import { testWorld } from '../support/harness.ts';
import { writeFiles } from '../support/world.ts';

const check = (...args) => fc.assert(fc.property(...args), { seed: 11, numRuns: 400 });

test.each([
  ['a value', 'a:   1   # why\nb: 2', { a: 5 }, 'a: 5   # why\nb: 2'],
  [
    'a list',
    'a:\n  # first\n  - x # keep\n  - y # gone\n\n# about b\nb: 2',
    { a: ['z', 'x'] },
    'a:\n  - z\n  # first\n  - x # keep\n# gone\n\n# about b\nb: 2',
  ],
  ['a removal', 'a: 1 # why\nb: 2', { a: null }, '# why\nb: 2'],
  ['a new key', 'schedule: */5 * * * *', { enabled: false }, 'schedule: */5 * * * *\nenabled: false'],
  ['a key as it was typed', 'Permission-Mode: plan', { permission_mode: 'auto' }, 'Permission-Mode: auto'],
  ['empty braces', '{}', { a: 'no' }, 'a: "no"'],
  ['nothing, if it is so already', "a:  '1'", { a: 1 }, "a:  '1'"],
])('an edit changes %s', (_name, before, changes, after) => {
  expect(editNote(`---\n${before}\n---\nBody`, changes)).toBe(`---\n${after}\n---\nBody`);
});

describe('properties', () => {
  const ENTRIES = [
    (key, c) => [`${key}:   plain text  ${c()}`],
    (key, c) => [`${key}: "a # b" ${c()}`],
    (key, c) => [`${key}: */5 * * * * ${c()}`],
    (key) => [`${key}: note: with a colon`],
    (key) => [`${key}: 123456789012345678901234567890`],
    (key, c) => [`${key}: [a,  b] ${c()}`],
    (key, c) => [`${key}: ${c()}`, `  - one ${c()}`, `  ${c()}`, '  - two'],
    (key, c) => [`${key}:`, `- one ${c()}`],
    (key, c) => [`${key}:`, `    inner: 1 ${c()}`],
    (key, c) => [`${key}: | ${c()}`, '  # not a comment', '', '  text'],
    (key, c) => [`${key}: 1`, '', c()],
  ];
  const KEYS = ['alpha', 'beta', 'gamma', 'delta', 'ключ'];
  const file = fc.record({
    entries: fc.array(fc.constantFrom(...ENTRIES), { maxLength: 4 }),
    eol: fc.constantFrom('\n', '\r\n'),
    bom: fc.constantFrom('', '\uFEFF'),
  });
  const text = fc.oneof(
    fc.string({ unit: 'grapheme', maxLength: 12 }),
    fc.constantFrom('yes', 'a: b', '# x', 'two\nlines', 'ends\n\n', '---', '\n---\n', '“x”', '*', 'null', ' padded '),
  );
  const value = fc.oneof(
    text,
    fc.array(fc.oneof(text, fc.constantFrom('one', 'two')), { maxLength: 3 }),
    fc.record({ inner: text }),
    fc.constant(null),
  );

  test('an edit sets its key, and keeps every comment, every other line, the line endings and the body', () =>
    check(file, fc.constantFrom(...KEYS), value, ({ entries, eol, bom }, key, next) => {
      let comments = 0;
      const blocks = entries.map((entry, at) => entry(KEYS[at], () => `# comment ${++comments}.`));
      const before = bom + ['--- ', '# top', ...blocks.flat(), '---', 'Body  ', '---', ''].join(eol);
      const after = editNote(before, { [key]: next });

      const { [key]: _old, ...others } = parseNote(before).data;
      expect(parseNote(after).data).toEqual(next === null ? others : { ...others, [key]: next });
      for (let n = 1; n <= comments; n++) expect(after.split(`# comment ${n}.`)).toHaveLength(2);
      blocks.forEach((block, at) => KEYS[at] === key || expect(after).toContain(block.join(eol) + eol));
      expect(after.startsWith(`${bom}--- ${eol}# top${eol}`) && after.endsWith(`---${eol}Body  ${eol}---${eol}`)).toBe(
        true,
      );
      expect(after.replaceAll(eol, '')).not.toMatch(/[\r\n]/);
    }));

  test('any frontmatter is read, or is a problem', () =>
    check(fc.string({ unit: fc.constantFrom(...'ab:- \n\t#"\'[]{}*&!|>,?%@'), maxLength: 40 }), (yaml) => {
      const { problem, data } = sourceOf('f.md', () => `---\n${yaml}\n---\n`);
      expect(problem?.line ?? 1).toBeGreaterThan(0);
      expect(problem?.message ?? '').not.toMatch(/undefined|is not a function/);
      expect(data).toBeTypeOf('object');
    }));

  test('a run log gives back what was written, whatever it holds', async () => {
    const { work } = await testWorld();
    const content = fc
      .array(fc.constantFrom('text', '## Result', '\\## Output', '## Prompt ', '---', '## Other'), {
        minLength: 1,
        maxLength: 4,
      })
      .map((lines) => lines.join('\n').trim());
    await check(fc.record({ result: content, output: content, prompt: content, error: content }), (parts) => {
      writeFiles(work, { 'log.md': formatRunLog({ run_id: '1', status: 'failure', tools: '', stderr: '', ...parts }) });
      expect(readRunLog(work, 'log.md')).toMatchObject(parts);
    });
  });
});

describe('changing an item', () => {
  async function sampleVault() {
    const world = await testWorld();
    useSampleVault(world);
    const vault = new Vault(world.work);
    return { work: world.work, vault, save: (change) => applyPlan(vault, planChange(vault, change)) };
  }

  test('touches only the files that hold its keys', async () => {
    const { work, vault, save } = await sampleVault();
    const before = filesIn(work);
    save({
      kind: 'agent',
      name: 'market-scout',
      fields: { model: 'opus', network: true },
      heartbeat: { fields: { enabled: false } },
    });
    const changed = Object.entries(filesIn(work)).filter(([file, text]) => before[file] !== text);
    expect(changed.map(([file]) => file.split('/').at(-1)).sort()).toEqual(['HEARTBEAT.md', 'agent.md', 'config.md']);
    expect(vault.fleet.get('agent', 'market-scout')).toMatchObject({
      model: 'opus',
      network: true,
      heartbeat: { enabled: false },
    });
  });

  test('is refused if it is invalid, or if the file has changed meanwhile', async () => {
    const { work, vault, save } = await sampleVault();
    const task = { kind: 'task', name: 'proof-newsletter' };
    const version = versionOf(vault.fleet.entry('task', task.name).unit);
    const plan = planChange(vault, { ...task, body: 'Mine.' });
    const file = '_fleet/tasks/proof-newsletter.md';
    writeFiles(work, { [file]: `${readFileSync(join(work, file), 'utf8')}Added by hand.\n` });
    const before = filesIn(work);

    expect(() => applyPlan(vault, plan)).toThrow('has changed');
    expect(() => save({ ...task, version, body: 'Mine.' })).toThrow('has changed');
    expect(() => save({ ...task, fields: { agent: 'nobody' } })).toThrow('not an agent');
    expect(() => save({ ...task, fields: { enabeld: false } })).toThrow('Did you mean "enabled"');
    expect(() => save({ ...task, body: 'x'.repeat(11_000_000) })).toThrow('over 10 MB');
    expect(() => save({ ...task, create: true })).toThrow('is taken');
    expect(filesIn(work)).toEqual(before);
  });

  test('keeps any name inside its folder, and removal goes to the trash', async () => {
    const { work, vault, save } = await sampleVault();
    for (const name of ['../../escape', 'escape', 'CON', '???', '助手'])
      save({ kind: 'agent', name, create: true, fields: { permission_mode: 'plan' } });
    const files = vault.fleet.all('agent').map((agent) => agent.file);
    expect(new Set(files).size).toBe(9);
    for (const file of files) expect(file).toMatch(/^_fleet\/agents\/[\p{L}\d-]+(\/agent)?\.md$/u);

    removeItem(vault, 'agent', 'market-scout');
    expect(existsSync(join(work, '_fleet/agents/market-scout'))).toBe(false);
    expect(Object.keys(filesIn(join(work, '.trash'))).join()).toContain('market-scout/conversations/3fa91c07.json');
  });
});
