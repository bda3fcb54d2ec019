import { renameSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { filesIn } from '../support/cli.ts';
import { claim, INBOX, openWiki, page, reading, said, scripted, summaries, topic, TOPICS } from './support.ts';

/** A model that files each line of a source under one topic. */
const eachLine = scripted((text) =>
  reading(
    topic(
      'Notes',
      text.match(/\S.*/g).map((line) => claim(line)),
    ),
  ),
);
const ingests = (model) => model.requests.filter(({ text }) => text.includes('<source file='));

test('claims are checked against the source, and the rest wait for review', async () => {
  const wiki = await openWiki({
    [`${INBOX}/call.md`]: 'Bea said: “the **lead time** is\nfive weeks”. Login: password=hunter2hunter2',
    [`${TOPICS}/entities/glassworks.md`]: page('Quillmere Glass', {
      aliases: ['QG'],
      claims: [said('lead time is three weeks')],
    }),
    'minutes.md': '',
  });
  wiki.model.fallback = scripted(() =>
    reading(
      topic('qg', [
        claim('lead time is five weeks', {
          quote: '"The lead time is five weeks."',
          contradicts: 'lead time is three weeks',
        }),
        claim('Its login is password=hunter2hunter2', { quote: 'password=hunter2hunter2' }),
      ]),
      topic('Bea', [
        claim('Bea owns it', { quote: 'Bea owns the glassworks' }),
        claim('Bea is tall', { quote: 'Bea' }),
      ]),
    ),
  );
  const { structured_output } = await wiki.run('ingest');

  expect(structured_output).toMatchObject({
    created: [],
    updated: [`${TOPICS}/entities/glassworks.md`],
    contradictions: 1,
    held: 2,
  });
  expect(wiki.model.requests[0].text).toContain('2027-01-05: lead time is three weeks');
  expect(wiki.read(`${TOPICS}/entities/glassworks.md`)).toMatch(
    /## Contradictions\n\n- 2027-01-10 .*five weeks \(against: lead time is three weeks\)/,
  );
  expect(wiki.read('Wiki/log.md')).toMatch(/- CONFLICT: .*Quillmere Glass/);
  expect(JSON.stringify(filesIn(join(wiki.world.work, TOPICS)))).not.toContain('hunter2');
  expect(wiki.has(`${TOPICS}/bea.md`)).toBe(false);

  await wiki.call('fix', { id: (await wiki.item('unverified-claim')).id });
  await wiki.call('dismiss', { id: (await wiki.item('unverified-claim')).id });
  expect(wiki.read(`${TOPICS}/bea.md`)).toContain('Bea owns it');
  expect(wiki.read(`${TOPICS}/bea.md`)).not.toContain('tall');
  expect(await wiki.item('unverified-claim')).toBeUndefined();
});

test('a watched note is never changed, and only what is new in it is filed', async () => {
  const files = {
    'Meetings/a #1.md': 'The roof leaks in the barn.\n',
    'Meetings/drafts/b.md': 'A draft that is excluded.',
    'Meetings/old.md': 'Too old to be read.',
    'Meetings/photo.png': 'x',
    'Private/pay.md': 'Its rules deny it this.',
  };
  const wiki = await openWiki(
    files,
    {
      watched_folders: ['/'],
      exclude_patterns: ['drafts/'],
      watched_since: '2020-01-01',
    },
    { permissions: { deny: ['Read(Private/**)'] } },
  );
  const path = (file) => join(wiki.world.work, file);
  utimesSync(path('Meetings/old.md'), 1e9, 1e9);
  wiki.model.fallback = eachLine;
  expect((await wiki.run('ingest')).structured_output.read).toEqual(['Meetings/a #1.md']);
  expect(filesIn(wiki.world.work)).toMatchObject(files);
  expect(await wiki.item('broken-link')).toBeUndefined();

  wiki.write({ 'Meetings/a #1.md': '\uFEFFThe roof leaks in the barn.  \r\n' });
  expect((await wiki.run('ingest')).result).toBe('Nothing is new.');

  wiki.write({ 'Meetings/a #1.md': 'The roof leaks in the barn.\nA roofer comes in May.\n' });
  wiki.model.script(
    reading(
      topic('Notes', [claim('The barn has a leak', { quote: 'The roof leaks' }), claim('A roofer comes in May.')]),
    ),
  );
  await wiki.run('ingest');
  expect((await wiki.call('page', { page: 'Notes' })).claims).toEqual([
    'The roof leaks in the barn.',
    'A roofer comes in May.',
  ]);

  renameSync(path('Meetings/a #1.md'), path('Meetings/renamed.md'));
  await wiki.run('ingest');
  expect(ingests(wiki.model)).toHaveLength(2);

  wiki.write({ 'Meetings/renamed.md': `${wiki.read('Meetings/renamed.md')}The roofer is Ivo.\n` });
  await wiki.run('ingest');
  expect((await wiki.call('page', { page: 'Notes' })).claims.slice(2)).toEqual(['The roofer is Ivo.']);
});

test('a call that no run could afford is never made, and the message names the budget', async () => {
  const claims = Array.from({ length: 20 }, (_none, at) => said(`${at} ${'long '.repeat(80)}`));
  const wiki = await openWiki(
    {
      [`${INBOX}/a.md`]: 'The gate is green.',
      [`${TOPICS}/big.md`]: page('Big', { claims, summary: '', claims_at_refresh: 0 }),
      [`${TOPICS}/small.md`]: page('Small', { claims: [said('x')], summary: '' }),
    },
    { max_tokens_per_ingest: 500, max_tokens_per_refresh: 2000 },
  );
  wiki.model.fallback = eachLine;
  expect((await wiki.run('ingest')).error).toMatch(/needs about \d+ tokens, and max_tokens_per_ingest is 500/);
  expect([wiki.model.requests, wiki.has('Wiki/.wiki-keeper-state.json')]).toEqual([[], false]);
  expect((await wiki.run('refresh')).structured_output).toMatchObject({
    refreshed: [`${TOPICS}/small.md`],
    failed: [{ file: `${TOPICS}/big.md`, reason: expect.stringContaining('max_tokens_per_refresh is 2000') }],
  });
});

test('a long source is read in parts within the budget, and goes on without paying twice, also if it is renamed', async () => {
  const paragraphs = [1, 2, 3, 4, 5].map((number) => `Fact number ${number} is here. ${'Filler. '.repeat(300)}`);
  const wiki = await openWiki({ [`${INBOX}/long.txt`]: paragraphs.join('\n\n') }, { max_tokens_per_ingest: 3000 });
  wiki.model.fallback = scripted((text) => ({
    ...reading(topic('Facts', [claim(text.slice(0, 22))])),
    usage: { input: 1200, output: 50 },
  }));

  const first = await wiki.run('ingest');
  expect(first.structured_output).toMatchObject({ read: [], remaining: [`${INBOX}/long.txt`] });
  expect(first.tokens_used).toBe(2500);
  expect(wiki.read('Wiki/log.md')).toContain('stopped at the token budget, with 1 source left: long.txt');

  renameSync(join(wiki.world.work, INBOX, 'long.txt'), join(wiki.world.work, INBOX, 'facts.txt'));
  await wiki.run('ingest');
  await wiki.run('ingest');
  expect((await wiki.call('page', { page: 'Facts' })).claims).toEqual(
    [1, 2, 3, 4, 5].map((number) => `Fact number ${number} is here.`),
  );
  expect(ingests(wiki.model)).toHaveLength(5);
  expect(ingests(wiki.model)[2].text).toContain('<earlier-topics>\\nFacts');
});

test('the third failure quarantines a file with the reason, and it can be retried', async () => {
  const wiki = await openWiki({
    [`${INBOX}/broken.pdf`]: 'not a PDF',
    [`${INBOX}/latin.txt`]: Buffer.from('caf\xe9', 'latin1'),
    [`${INBOX}/sheet.xlsx`]: 'x',
    [`${INBOX}/Untitled.md`]: '',
    [`${INBOX}/film.mp4.crdownload`]: 'x',
  });
  const quarantined = async () =>
    (await wiki.run('ingest')).structured_output.failed.map((failure) => failure.quarantined);
  expect([await quarantined(), await quarantined()].flat()).toEqual(Array(6).fill(false));
  expect(await quarantined()).toEqual([true, true, true]);
  expect(await quarantined()).toEqual([]);
  expect(wiki.read('Wiki/_sources/failed/latin.txt.error.md')).toContain('Save it as UTF-8');
  expect(wiki.model.requests).toEqual([]);

  const item = await wiki.item('quarantined');
  expect(item.message).toMatch(/Invalid PDF/);
  await wiki.call('fix', { id: item.id });
  expect(wiki.read(`${INBOX}/broken.pdf`)).toBe('not a PDF');
});

test('a provider that refuses the login fails the run, and counts against no source', async () => {
  const wiki = await openWiki({ [`${INBOX}/a.md`]: 'The gate is green.' }, {}, { max_retries: 0 });
  wiki.model.fallback = { status: 401, error: { type: 'authentication_error' } };
  expect(await wiki.run('ingest')).toMatchObject({ status: 'failure', error_code: 'auth' });
  expect(wiki.has('Wiki/.wiki-keeper-state.json')).toBe(false);
  expect(wiki.has(`${INBOX}/a.md`)).toBe(true);
});

test('a copy is archived unread, and a source edited while it was read stays in the inbox', async () => {
  const wiki = await openWiki({
    [`${INBOX}/a.md`]: 'The gate is green.',
    [`${INBOX}/b.md`]: 'The gate is wide.',
    [`${INBOX}/more/a.md`]: 'The gate is green.',
  });
  wiki.model.fallback = (request) => {
    if (request.text.includes('inbox/b.md')) wiki.write({ [`${INBOX}/b.md`]: 'The gate is wide.\nThe gate is new.' });
    return eachLine(request);
  };
  await wiki.run('ingest');
  expect(ingests(wiki.model)).toHaveLength(2);
  expect(Object.keys(filesIn(join(wiki.world.work, 'Wiki/_sources'))).sort()).toEqual([
    'archive/2027/01/a-2.md',
    'archive/2027/01/a.md',
    'inbox/b.md',
  ]);

  await wiki.run('ingest');
  expect((await wiki.call('page', { page: 'Notes' })).claims).toEqual([
    'The gate is green.',
    'The gate is wide.',
    'The gate is new.',
  ]);
  expect(await wiki.item('broken-link')).toBeUndefined();
});

test('a heartbeat and a manual ingest at once read each source once', async () => {
  const wiki = await openWiki(
    { [`${INBOX}/a.md`]: 'The gate is green.' },
    {},
    { heartbeat: { schedule: '0 3 * * *' } },
  );
  wiki.model.fallback = eachLine;
  const beat = wiki.fleet.call('agents.ask', { agent: 'keeper' }).then((run) => wiki.fleet.call('runs.wait', run));
  const results = (await Promise.all([beat, wiki.run('ingest')])).map((log) => log.status);
  expect(results).toEqual(['success', 'success']);
  expect(ingests(wiki.model)).toHaveLength(1);
});

test("refresh takes the pages that are due, most changed first, and keeps the user's text", async () => {
  const claims = (count) => Array.from({ length: count }, (_none, at) => said(`fact ${at}.`));
  const mine = page('Mine', { claims: claims(9), claims_at_refresh: 1, prose: 'My  own\twords. ', colour: 'red' });
  const files = {
    [`${TOPICS}/mine.md`]: `\uFEFF${mine.replace('colour: red', 'colour:   red # why not').replaceAll('\n', '\r\n')}`,
    [`${TOPICS}/aged.md`]: page('Aged', { claims: claims(2), claims_at_refresh: 1, summary_refreshed: '2026-11-01' }),
    [`${TOPICS}/huge.md`]: page('Huge', { claims: claims(201), claims_at_refresh: 196 }),
    [`${TOPICS}/settled.md`]: page('Settled', { claims: claims(2), summary_refreshed: '2020-01-01' }),
    [`${TOPICS}/echo.md`]: page('Echo', {
      claims: [...claims(1), ...claims(6).map((line) => line.replace('note', 'synthesis'))],
      claims_at_refresh: 1,
    }),
  };
  const wiki = await openWiki(files);
  wiki.model.fallback = {
    answer: { pages: [1, 2].map((id) => ({ id, bullets: ['New. <!-- wiki-keeper:summary:end -->'] })) },
  };

  expect((await wiki.run('refresh')).structured_output).toMatchObject({
    refreshed: [`${TOPICS}/mine.md`, `${TOPICS}/huge.md`],
    failed: [{ file: `${TOPICS}/aged.md` }],
  });
  expect(wiki.read(`${TOPICS}/mine.md`)).toBe(
    files[`${TOPICS}/mine.md`]
      .replace('In short.', 'New. &lt;!-- wiki-keeper:summary:end -->')
      .replace('2027-01-09', '2027-01-10')
      .replace('claims_at_refresh: 1', 'claims_at_refresh: 9'),
  );
  expect(wiki.model.last).toContain('fact 101.');
  expect(wiki.model.last).not.toContain('fact 100.');
});

test('refresh stops at its own budget', async () => {
  const pages = Array.from({ length: 10 }, (_none, at) => [
    `${TOPICS}/p${at}.md`,
    page(`P${at}`, { claims: [said('x')], summary: '' }),
  ]);
  const wiki = await openWiki(Object.fromEntries(pages), { max_tokens_per_refresh: 2000 });
  wiki.model.fallback = (request) => ({ ...eachLine(request), usage: { input: 1500 } });
  const { refreshed, remaining } = (await wiki.run('refresh')).structured_output;
  expect([refreshed.length, remaining.length, wiki.model.requests.length]).toEqual([8, 2, 1]);
});

test('a source that the model cannot answer for is counted, and then lets the others go first', async () => {
  const wiki = await openWiki({ [`${INBOX}/a.md`]: 'The gate is green.' }, {}, { adapter: 'codex', model: 'gpt-5.5' });
  wiki.model.fallback = scripted((text) => (text.includes('gate') ? { text: 'No JSON here.' } : reading()));
  expect((await wiki.run('ingest')).structured_output.failed).toMatchObject([{ file: `${INBOX}/a.md` }]);
  wiki.write({ [`${INBOX}/b.md`]: `The barn is dry. ![](data:image/png;base64,${'A'.repeat(100_000)})` });
  await wiki.run('ingest');
  expect(ingests(wiki.model).map(({ text }) => /inbox\/(\w)\.md/.exec(text)[1])).toEqual(['a', 'b', 'a']);
  expect(JSON.parse(wiki.read('Wiki/.wiki-keeper-state.json')).failures).toMatchObject({ 'a.md': { count: 2 } });
});

test('a source that is renamed while it is read is filed once, under its new name, with one model call', async () => {
  const wiki = await openWiki({ [`${INBOX}/Untitled.md`]: 'The gate is green.' });
  const path = (name) => join(wiki.world.work, INBOX, name);
  wiki.model.fallback = scripted((text) => {
    renameSync(path('Untitled.md'), path('gate.md'));
    return reading(topic('Gate', [claim(text)]));
  });
  expect((await wiki.run('ingest')).structured_output).toMatchObject({ read: [], failed: [] });
  expect((await wiki.run('ingest')).structured_output.read).toEqual([`${INBOX}/gate.md`]);
  expect((await wiki.call('page', { page: 'Gate' })).claims).toEqual(['The gate is green.']);
  expect(ingests(wiki.model)).toHaveLength(1);
  expect(await wiki.item('broken-link')).toBeUndefined();
});

test('a page that is renamed while it is summarised is reported, and not made again', async () => {
  const wiki = await openWiki({ [`${TOPICS}/gate.md`]: page('Gate', { claims: [said('It is green.')], summary: '' }) });
  wiki.model.fallback = () => {
    renameSync(join(wiki.world.work, TOPICS, 'gate.md'), join(wiki.world.work, TOPICS, 'door.md'));
    return summaries('Green.');
  };
  expect((await wiki.run('refresh')).structured_output).toMatchObject({
    refreshed: [],
    failed: [{ reason: 'It was renamed or deleted meanwhile.' }],
  });
  expect(wiki.has(`${TOPICS}/gate.md`)).toBe(false);
});

test('a source with the longest name that a disk allows is archived or quarantined like any other', async () => {
  const name = '長'.repeat(83);
  const wiki = await openWiki({ [`${INBOX}/${name}.md`]: 'The gate is green.', [`${INBOX}/${name}.xlsx`]: 'x' });
  wiki.model.fallback = eachLine;
  for (let run = 0; run < 3; run++) expect((await wiki.run('ingest')).status).toBe('success');
  expect(filesIn(join(wiki.world.work, INBOX))).toEqual({});
  expect((await wiki.call('review')).map(({ check }) => check)).toEqual(['quarantined']);
});
