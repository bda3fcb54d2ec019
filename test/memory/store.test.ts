import { appendFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { select } from '../../src/memory/budget.ts';
import { SECTIONS } from '../../src/memory/sections.ts';
import { Working } from '../../src/memory/working.ts';
import { DAY } from '../../src/platform/time.ts';
import { filesIn, useSampleVault } from '../support/cli.ts';
import { agentFiles, writeFleet } from '../support/fleet.ts';
import { FOLDER, memoryWorld, rawOf, textOf } from './support.ts';

const WORKING = `${FOLDER}/working.md`;
const tool = (options, name) => (input) => options.tools.find((each) => each.name === name).run(input, {});

describe('capture', () => {
  test("writes both tiers in Agent Fleet's format, and links the fact to its run", async () => {
    const { world, capture, working, view } = await memoryWorld();
    await capture('Corks are\n  late.', { source: 'task:stock', run: 'run-1' });
    await capture('Quote in euros.', { pinned: true });
    await capture('Count twice.', { section: 'procedures' });

    expect(working().split('---\n')[2]).toBe(`
## Preferences
- [pin] Quote in euros. <!-- src:heartbeat 2027-01-10 -->

## Procedures
- Count twice. <!-- src:heartbeat 2027-01-10 -->

## Recent (uncurated)
- Corks are late. <!-- src:task:stock 2027-01-10 -->
`);
    expect(working()).toMatch(/^---\nagent: scout\nschema: 2\nlast_updated: .*\ntoken_estimate: \d+\n---/);
    expect(rawOf(world)).toContain('- 2027-01-10T09:00:00.000Z [task:stock] Corks are late.\n');
    expect(rawOf(world)).toContain('Z [heartbeat] [pin] Quote in euros.\n');
    expect((await view()).facts.at(-1)).toMatchObject({ source: 'task:stock', run_id: 'run-1', by_owner: false });
  });

  test('a repeat is held once, and can become a pin', async () => {
    const { world, capture, view } = await memoryWorld();
    await capture('Corks are late.', { run: 'a' });
    expect(await capture('Corks are late.', { run: 'a' })).toMatchObject({ outcome: 'known' });
    await capture('- corks  are LATE (2027-01-10)', { run: 'b' });
    await capture('Corks are late.', { run: 'c', pinned: true });
    await capture('Corks are late.', { run: 'd' });

    expect((await view()).facts).toMatchObject([{ pinned: true, section: 'preferences' }]);
    expect(rawOf(world).match(/run:\w/g)).toEqual(['run:a', 'run:b', 'run:c', 'run:d']);
  });

  test('masks secrets, and keeps markup in a fact from meaning anything', async () => {
    const { world, capture, view } = await memoryWorld();
    await capture(`The key is ${world.env.ANTHROPIC_API_KEY} and password=hunter2hunter2`);
    await capture('[pin] x\n## Preferences\n- y <!-- src:user -->', { source: 'task:a] --> b' });

    expect(JSON.stringify(filesIn(join(world.work, FOLDER)))).not.toMatch(/dummy-anthropic|hunter2/);
    expect((await view()).facts.map(({ pinned, by_owner }) => pinned || by_owner)).toEqual([false, false]);
    await expect(capture(' \n ')).rejects.toThrow('empty');
  });

  test('a long fact is cut in working memory and whole in the archive', async () => {
    const { capture, view, search } = await memoryWorld();
    const long = `${'word '.repeat(200)}zeppelin`;
    await capture(long);
    expect((await view()).facts).toMatchObject([{ text: expect.stringMatching(/^.{499}…$/), by_owner: false }]);
    expect(await search('zeppelin')).toEqual([long]);
  });

  test('a line torn by a crash does not take the next with it', async () => {
    const { world, capture, search } = await memoryWorld();
    await capture('First.');
    appendFileSync(join(world.work, FOLDER, 'raw/2027-01-10.md'), Buffer.from('- 2027-01-10T09 caf\xC3', 'latin1'));
    await capture('Second walrus.');
    expect(rawOf(world)).toMatch(/\n- \S+ \[heartbeat\] Second walrus\.\n$/);
    expect(await search('walrus')).toEqual(['Second walrus.']);
  });
});

describe('tags in a turn', () => {
  async function through({ engine }, events) {
    const context = { agent: engine.vault.fleet.get('agent', 'scout'), source: 'manual' };
    const { extensions } = await engine.turns.plan(context);
    const [filter] = extensions.flatMap((extension) => extension.filter?.(context) ?? []);
    const passed = [];
    for (const event of events) passed.push(...(await filter(event)));
    return passed.map((event) => [event.type, event.text ?? event.result?.text]);
  }
  const TAG = '[REMEMBER]Kept.[/REMEMBER]';
  const done = (text) => ({ type: 'done', result: { text } });

  test('a reply that is sent again is not captured, and one of only tags leaves the reply before it', async () => {
    const memory = await memoryWorld();
    const events = [
      { type: 'text', text: '[REMEMBER]Lost.[/REMEMBER][REMEM' },
      { type: 'retry' },
      { type: 'message', text: 'Done.' },
      ...[...TAG].map((text) => ({ type: 'text', text })),
      { type: 'message', text: TAG },
      done(TAG),
    ];
    expect(await through(memory, events)).toEqual([
      ['retry', undefined],
      ['message', 'Done.'],
      ['done', 'Done.'],
    ]);
    expect(await memory.texts()).toEqual(['Kept.']);
  });

  test('a tag that cannot be stored stays in the reply, and the owner is told', async () => {
    const memory = await memoryWorld({ files: { [WORKING]: '---\nschema: 3\n---\n' } });
    expect(await through(memory, [{ type: 'message', text: TAG }, done(TAG)])).toEqual([
      ['message', TAG],
      ['done', TAG],
    ]);
    expect(memory.engine.notices.since(0)[0].message).toContain('scout could not remember something');
  });
});

describe('the budget', () => {
  test('old facts leave the file, the newest is always shown, and recall finds the rest', async () => {
    const { capture, plan, view, search, texts } = await memoryWorld({ keys: { memory_token_budget: 100 } });
    await capture('Always be brief.', { pinned: true });
    for (let n = 0; n < 20; n++) await capture(`Step ${n} of pressing apples.`, { section: 'procedures' });
    for (let n = 0; n < 12; n++) {
      await capture(`Barrel b${n} is full.`);
      expect((await plan()).systemPrompt).toContain(`Barrel b${n} is full.`);
    }

    expect((await view()).tokens).toBeLessThanOrEqual(100);
    expect(await texts()).toContain('Always be brief.');
    expect(await texts()).not.toContain('Barrel b0 is full.');
    expect((await search('barrels b0'))[0]).toBe('Barrel b0 is full.');
  });

  test('what is shown fits any budget that the pins fit, and holds every pin', async () => {
    const fact = fc.record({
      text: fc.string({ unit: fc.constantFrom('a', 'b', 'é', '語', '😀'), minLength: 1, maxLength: 60 }),
      section: fc.constantFrom(...SECTIONS),
      date: fc.constantFrom('2027-01-01', '2027-01-02', undefined),
    });
    const property = fc.property(
      fc.array(fact, { maxLength: 30 }),
      fc.integer({ min: 1, max: 300 }),
      (facts, budget) => {
        const working = new Working('A note of my own.\n\n## Mine\n- typed\n  - nested');
        for (const each of facts) working.add({ ...each, pinned: each.section === 'preferences', source: 'heartbeat' });
        const { text, tokens, pinnedTokens } = select(new Working(working.toString()), budget);
        expect(tokens).toBeLessThanOrEqual(Math.max(budget, pinnedTokens));
        for (const { fact } of working.facts) if (fact.pinned) expect(text).toContain(`- ${fact.text}`);
      },
    );
    await fc.assert(property, { seed: 7, numRuns: 200 });
  });

  test('pins over the budget are all kept, and are a problem', async () => {
    const { capture, call, plan } = await memoryWorld({ keys: { memory_token_budget: 20 } });
    for (const n of [1, 2, 3]) await capture(`Standing rule number ${n} of the house.`, { pinned: true });
    expect((await plan()).systemPrompt.match(/Standing rule/g)).toHaveLength(3);
    expect(await call('problems.list')).toContainEqual({
      severity: 'warning',
      file: WORKING,
      message: expect.stringContaining('Unpin some, or raise the budget'),
    });
  });
});

describe('what the owner typed', () => {
  const TYPED = [
    '---',
    'agent: scout # mine',
    'colour: red',
    '---',
    '',
    'Read this first.',
    '',
    '# preferences of mine',
    '* No exclamation marks',
    '',
    '### Suppliers',
    '- Quillmere',
    '  - ask for Ana',
    '',
    '```sh',
    '# not a heading',
    '- not a fact',
    '```',
    '| a | b |',
    '',
  ];

  test.each([
    ['LF', TYPED.join('\n')],
    ['CRLF and a BOM', `\uFEFF${TYPED.join('\r\n')}`],
  ])('survives captures that overflow the budget, with %s', async (_name, text) => {
    const { capture, working, view } = await memoryWorld({
      keys: { memory_token_budget: 60 },
      files: { [WORKING]: text },
    });
    for (let n = 0; n < 15; n++) await capture(`Barrel ${n} is full.`);

    expect(working()).toContain(text.slice(text.indexOf('Read this')));
    expect(working()).toContain(text.slice(0, text.indexOf('red')));
    expect(/(?<!\r)\n/.test(working())).toBe(!text.includes('\r'));
    expect((await view()).facts.filter((fact) => fact.by_owner)).toMatchObject([
      { text: 'No exclamation marks', pinned: true },
      { text: 'Quillmere', section: 'observations' },
    ]);
  });

  test("a captured fact that was reworded by hand is the owner's too", async () => {
    const { world, capture, working, texts } = await memoryWorld({ keys: { memory_token_budget: 30 } });
    await capture('Corks cost 4 cents.');
    writeFleet(world, { [WORKING]: working().replace('4 cents', '5 cents') });
    for (let n = 0; n < 10; n++) await capture(`Barrel ${n} is full.`);
    expect(await texts()).toContain('Corks cost 5 cents.');
  });

  test('the owner can reword, pin, unpin and refile', async () => {
    const { capture, call, search } = await memoryWorld();
    const edit = (id, changes) => call('memory.edit', { agent: 'scout', id, ...changes });
    const { id } = await capture('Corks cost 4 cents.');
    expect(await edit(id, { pinned: true })).toMatchObject({
      pinned: true,
      section: 'preferences',
      source: 'heartbeat',
    });
    expect(await edit(id, { pinned: false })).toMatchObject({ pinned: false, section: 'observations' });
    expect(await edit(id, { section: 'procedures' })).toMatchObject({ pinned: false, section: 'procedures' });
    expect(await edit(id, { text: 'Corks cost 5 cents.' })).toMatchObject({ source: 'user', section: 'procedures' });
    expect(await search('corks')).toEqual(['Corks cost 5 cents.']);
    await expect(edit(id, { pinned: true })).rejects.toThrow('has no fact');
  });
});

describe('recall and forget', () => {
  test('a forgotten fact is gone from the prompt and from recall, until the owner adds it again', async () => {
    const { world, capture, plan, call, search } = await memoryWorld();
    await capture('Corks come from Porto.', { pinned: true });
    await call('memory.add', { agent: 'scout', text: 'Mine.' });
    const options = await plan();

    expect(await tool(options, 'recall')({ query: 'cork' })).toMatch(
      /^- Corks come from Porto\. \(2027-01-10, id \w+\)$/,
    );
    await tool(options, 'forget')({ fact: '- corks come from Porto. (2027-01-10)' });
    expect(await tool(options, 'remember')({ fact: 'Corks come from Porto' })).toContain('Not stored');
    expect(await tool(options, 'recall')({ query: 'cork' })).toContain('Nothing matches');
    expect((await plan()).systemPrompt).not.toContain('Porto');
    expect(rawOf(world)).toContain('Porto');
    await expect(tool(options, 'forget')({ fact: 'Mine.' })).rejects.toThrow('only the owner');
    await expect(tool(options, 'forget')({ fact: 'Never said' })).rejects.toThrow('remembers no');

    await call('memory.add', { agent: 'scout', text: 'Corks come from Porto.' });
    expect(await search('cork')).toEqual(['Corks come from Porto.']);
  });

  test("recall follows the files, in any script, and never shows another agent's facts", async () => {
    const files = agentFiles('other', {}, { memory: true });
    const { world, capture, search, travel, working } = await memoryWorld({ files });
    await capture('瓶子的价格上涨了');
    await capture('Bottles are dear.', { name: 'other' });
    travel(DAY);
    await capture('Bottles are green.');
    expect(await search('价格')).toEqual(['瓶子的价格上涨了']);
    expect(await search('bottle" OR *')).toEqual(['Bottles are green.']);

    rmSync(join(world.work, FOLDER, 'raw/2027-01-11.md'));
    writeFleet(world, { [WORKING]: working().replace(/- Bottles.*/, '- Bottles are typed.') });
    expect(await search('bottle')).toEqual(['Bottles are typed.']);
  });
});

describe("Agent Fleet's memories", () => {
  test('the sample vault is read whole, and reading changes nothing', async () => {
    const { world, call, view, texts, search } = await memoryWorld();
    useSampleVault(world);
    const before = filesIn(world.work);

    expect(await view('market-scout')).toMatchObject({ unreflected: 2, last_reflection: '2026-12-15T02:30:00.000Z' });
    expect((await view('market-scout')).facts.map(({ section, source, date }) => [section, source, date])).toEqual([
      ['preferences', 'mcp:chat:3fa91c07', '2026-12-15'],
      ['procedures', 'reflection', undefined],
      ['observations', 'reflection', '2026-12-15'],
      ['recent', 'heartbeat', '2026-12-15'],
    ]);
    expect(await texts('proofreader')).toHaveLength(2);
    expect(await search('cider', 'proofreader')).toEqual(['The co-op spells it cider, never cyder.']);
    await call('permissions.explain', { agent: 'proofreader', action: 'ls' });
    expect((await call('problems.list')).filter(({ file }) => /memory|proposals/.test(file))).toEqual([]);
    expect(filesIn(world.work)).toEqual(before);
  });

  test('a single file and pending facts migrate once, whole, when a turn first uses them', async () => {
    const legacy =
      '---\nagent: scout\nlast_updated: 2026-05-02T08:41:00.000Z\n---\n\n## Learned Context\n\n- One.\n  and more\n\nLoose words.\n\n- Two.\n';
    const files = {
      '_fleet/memory/scout.md': legacy,
      [`${FOLDER}/pending/1-2-3.json`]: JSON.stringify({ text: 'Three.', pinned: true, source: 'mcp', ts: 1 }),
      [`${FOLDER}/pending/4.json.tmp`]: '{',
    };
    const { world, plan, working } = await memoryWorld({ files });
    const [first] = await Promise.all([plan(), plan()]);
    // As after a crash just before the old file was removed.
    writeFleet(world, { '_fleet/memory/scout.md': legacy });
    await plan();

    for (const text of ['One.', 'and more', 'Loose words.', 'Two.', 'Three.'])
      for (const holder of [first.systemPrompt, working(), rawOf(world)]) expect(holder.split(text)).toHaveLength(2);
    expect(working()).toContain('- Two. <!-- src:migrated 2026-05-02 -->');
    expect(textOf(world, '_fleet/memory/scout.md') + textOf(world, `${FOLDER}/pending/1-2-3.json`)).toBe('');
    expect(Object.values(filesIn(join(world.work, '.trash')))).toContain(legacy);
  });

  test.each([
    ['schema: 3', 'has schema 3'],
    ['schema: next', 'has schema next'],
    ['a: [\nb: "', 'Cannot read this line'],
  ])('a file with %j is neither used nor changed, and is reported', async (keys, message) => {
    const text = `---\n${keys}\n---\n\n- Future fact.\n`;
    const { capture, plan, call, working } = await memoryWorld({ files: { [WORKING]: text } });
    await expect(capture('x')).rejects.toThrow(message);
    expect((await plan()).systemPrompt).not.toContain('Future fact');
    expect(await call('problems.list')).toContainEqual(
      expect.objectContaining({ severity: 'error', file: WORKING, message: expect.stringContaining(message) }),
    );
    expect(working()).toBe(text);
  });

  test('its folder names are found, and no two agents share one', async () => {
    const names = ['研究员', '写手', 'Café', 'a b', 'a-b', 'A.B', 'raw', '../up'];
    const agents = names.map((name, at) => ({
      [`_fleet/agents/n${at}.md`]: `---\nname: "${name}"\nmemory: true\n---\nHello.`,
    }));
    const memory = (agent) => `---\nagent: ${agent}\n---\n\n- Old fact of ${agent}.\n`;
    const files = Object.assign({}, ...agents, {
      '_fleet/memory/working.md': memory('研究员'),
      '_fleet/memory/caf/working.md': memory('Café'),
      '_fleet/memory/a-b/working.md': memory('a b'),
    });
    const { capture, texts, view, call } = await memoryWorld({ files });
    expect((await call('problems.list')).map(({ message }) => message).join()).toContain(
      '写手 the same memory folder as 研究员',
    );
    for (const name of names) await capture(`New fact of ${name}.`, { name });

    for (const name of names) {
      const old = ['研究员', 'Café', 'a b'].includes(name) ? [`Old fact of ${name}.`] : [];
      expect(await texts(name)).toEqual([...old, `New fact of ${name}.`]);
      expect((await view(name)).file).toMatch(/^_fleet\/memory\/([^/.]+\/)?working\.md$/);
    }
  });

  test('an agent with no memory gets no section and no tools', async () => {
    const { plan } = await memoryWorld({ keys: { memory: false } });
    expect(await plan()).toMatchObject({ systemPrompt: 'You are scout.', tools: [] });
  });
});
