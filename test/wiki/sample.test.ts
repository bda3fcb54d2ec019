import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { filesIn, flotilla, flotillaJson, useSampleVault } from '../support/cli.ts';
import { settingsFile, startEngine, writeFleet } from '../support/fleet.ts';
import { BACKENDS, testWorld } from '../support/harness.ts';
import { PROJECT, writeFiles } from '../support/world.ts';
import { claim, INBOX, openWiki, reading, scripted, summaries, topic } from './support.ts';

const ORCHARD = 'wiki-keeper-orchard';
const frost = reading(
  topic(
    'Lower field',
    [claim('Its young trees have no guards', { quote: 'The young trees there have no guards yet.' })],
    {
      related: ['Spring bottling'],
    },
  ),
);

describe.each(BACKENDS)('on $name', ({ backend, model }) => {
  test('a new keeper ingests, refreshes, answers with filing, and lints clean', async () => {
    const world = await testWorld();
    writeFleet(world, settingsFile({}));
    const wiki = (...args) => flotillaJson(world, ['wiki', ...args]);
    const { value: made } = await wiki('create', 'Cider', '--adapter', backend, '--model', model);
    expect(made).toMatchObject({ name: 'wiki-keeper-cider', inbox: 'Cider/_sources/inbox' });
    writeFiles(world.work, {
      [`${made.inbox}/2026-12-01-call.txt`]: 'Ada runs the press. The press needs a new belt.',
    });
    world.model.script(
      reading(
        topic('Ada', [claim('Ada runs the press.')], { related: ['Press'] }),
        topic('Press', [claim('The press needs a new belt.')]),
      ),
      summaries('Goes with [[Press]], not [[Nowhere]].'),
    );

    const ingested = await wiki('ingest', made.name);
    expect(ingested.value).toMatchObject({
      status: 'success',
      created: ['Cider/_topics/ada.md', 'Cider/_topics/press.md'],
      refreshed: ['Cider/_topics/ada.md', 'Cider/_topics/press.md'],
    });
    const [first] = world.model.requests;
    if (backend === 'codex') expect(first.body.text.format).toMatchObject({ strict: true });
    else expect(first.body.tools.map(({ name }) => name)).toEqual(['StructuredOutput']);
    expect(filesIn(world.work)['Cider/_topics/ada.md']).toContain(
      `## Summary\n\n- Goes with [[Cider/_topics/press|Press]], not Nowhere.\n<!-- wiki-keeper:summary:end -->\n\n## Claims\n\n- 2026-12-01 [note]: from [[Cider/_topics/summaries/2026-12-01-call|2026-12-01-call]]: Ada runs the press.\n\n## See also\n\n- [[Cider/_topics/press|Press]]\n`,
    );

    world.model.script(summaries('Runs the press.'));
    expect((await wiki('refresh', made.name, 'Ada')).value.refreshed).toEqual(['Cider/_topics/ada.md']);

    const answer = [{ text: 'Ada should fit the belt.', pages: [1, 2] }];
    world.model.script({ answer: { answer, details: [], gaps: ['The price of a belt.'], kind: 'new_connection' } });
    const { value } = await wiki('query', made.name, 'Who runs the press and its belt?');
    expect(value.result).toMatch(/^Ada should fit the belt\. \(\[\[Cider[^]*The price of a belt[^]*as of 2026-12-01/);
    expect(filesIn(world.work)[value.filed]).toContain('Ada should fit the belt.');

    const calls = world.model.requests.length;
    expect(await wiki('lint', made.name)).toMatchObject({ code: 0, value: [] });
    expect((await wiki('ingest', made.name)).value.result).toBe('Nothing is new.');
    expect(world.model.requests).toHaveLength(calls);
    expect((await flotillaJson(world, ['check'])).value).toEqual([]);
  });
});

test("the sample keeper's heartbeat and lint task are done by code, and its wiki carries on", async () => {
  const world = await testWorld();
  useSampleVault(world);
  const before = filesIn(world.work);
  const fleet = await startEngine(world, { at: '2026-12-20T02:59:00Z' });
  for (const scope of ['agent:market-scout', 'agent:proofreader', 'agent:site-mechanic'])
    fleet.engine.pauses.pause(scope, 'Not under test.');
  world.model.fallback = scripted(() => frost);
  await fleet.settle();
  await fleet.travel('2026-12-20T03:00:00Z');

  const after = filesIn(world.work);
  expect(world.model.requests.map(({ text }) => text.includes('members-meeting.md'))).toEqual([false, false]);
  expect(after['Orchard/_sources/archive/2026/12/2026-12-15-frost-warning.md']).toContain('Frost down');
  expect(after['Orchard/_topics/quillmere-glass.md']).toBe(before['Orchard/_topics/quillmere-glass.md']);
  expect(after['Orchard/index.md']).toMatch(
    /start with the bottling page[^]*\[\[_topics\/quillmere-glass\|Quillmere Glass\]\]/,
  );
  expect(after['Orchard/index.md']).toContain('[[Orchard/_topics/lower-field|Lower field]]');
  expect(after['Orchard/log.md']).toContain(before['Orchard/log.md'].replace('<!-- wiki-keeper:end -->\n', ''));

  await fleet.travel('2026-12-20T09:00:00Z');
  await fleet.travel('2026-12-21T03:00:00Z');
  const [, lint, idle] = await fleet.runs({ agent: ORCHARD, since: '2026-12-20' });
  expect(lint).toMatchObject({ task: `${ORCHARD}-lint`, status: 'success' });
  expect(filesIn(world.work)['Orchard/log.md']).toMatch(/## Lint 2026-12-20\n\n### Summary\n- One-way links: 1/);
  expect(idle).toMatchObject({ status: 'success', quiet: true });
  expect([lint.session_id, idle.session_id]).toEqual([undefined, undefined]);
  expect(world.model.requests).toHaveLength(2);
});

test('the built command reads PDF, docx, HTML and mail', async () => {
  const world = await testWorld();
  writeFleet(world, settingsFile({}), {
    '_sources/inbox/page.HTML':
      '<style>p{}</style><script>track()</script><h1>Yeast</h1><p>Pitch at 14&nbsp;°C &amp; wait.',
    '_sources/inbox/quote.eml':
      'Subject: Corks\r\nContent-Type: text/plain; charset=iso-8859-1\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\nCorks cost =A312 a bag.',
  });
  cpSync(join(PROJECT, 'test/fixtures/wiki'), join(world.work, '_sources/inbox'), { recursive: true });
  const quotes = [
    'two tonnes of apples an hour',
    'runs for five years',
    'lease ends in June 2030',
    'Rent €900',
    'Pitch at 14 °C & wait',
    'cost £12 a bag',
  ];
  world.model.fallback = scripted(() =>
    reading(
      topic(
        'Farm',
        quotes.map((quote) => claim(quote)),
      ),
    ),
  );
  await flotilla(world, ['wiki', 'create']);

  const { value } = await flotillaJson(world, ['wiki', 'ingest', 'wiki-keeper']);
  expect(value).toMatchObject({ failed: [], held: 4 * quotes.length - quotes.length });
  for (const quote of quotes) expect(filesIn(world.work)['_topics/farm.md']).toContain(quote.replace('\u00a0', ' '));
  expect(world.model.requests.some(({ text }) => text.includes('track()'))).toBe(false);
});

test('an email is read with its attachments, and those that give no text are named', async () => {
  const fixture = (name) => readFileSync(join(PROJECT, 'test/fixtures/wiki', name));
  const attached = (name, bytes, type = 'application/octet-stream') =>
    `Content-Type: ${type}\nContent-Disposition: attachment; filename="${name}"\nContent-Transfer-Encoding: base64\n\n${Buffer.from(bytes).toString('base64')}`;
  const multipart = (kind, ...parts) =>
    `Content-Type: multipart/${kind}; boundary=${kind}\n\n${parts.map((part) => `--${kind}\n${part}\n`).join('')}--${kind}--`;
  const email = multipart(
    'mixed',
    multipart(
      'related',
      'Content-Type: text/html\n\n<p>See these.',
      'Content-Type: image/png\nContent-ID: <logo>\n\nx',
    ),
    attached('locked.pdf', 'not a PDF'),
    attached('Press.PDF', fixture('press.pdf')),
    attached('lease.docx', fixture('lease.docx')),
    attached('prices.csv', 'corks,€12'),
    attached('earlier', 'Subject: Yeast\n\nPitch it cold.', 'message/rfc822'),
    attached('stock.xlsx', 'cells'),
  );
  const { model, run, read } = await openWiki({ [`${INBOX}/offer.eml`]: `Subject: Offer\n${email}` });
  model.fallback = scripted(() => reading());

  const { result } = await run('ingest');
  expect(model.requests[0].text).toMatch(/See these.*two tonnes.*ends in June 2030.*corks,€12.*Pitch it cold/);
  expect(result).toContain(`Could not read locked.pdf, stock.xlsx, attached to ${INBOX}/offer.eml.`);
  expect(read('Wiki/log.md')).toContain('could not read the attached locked.pdf, stock.xlsx');
});

test('the review queue can be worked from the command line', async () => {
  const world = await testWorld();
  useSampleVault(world);
  const { code, value } = await flotillaJson(world, ['wiki', 'lint', ORCHARD]);
  expect(code).toBe(1);
  expect(value).toContainEqual(
    expect.objectContaining({ check: 'stale-summary', file: 'Orchard/_topics/spring-bottling.md' }),
  );

  const [, id] = /flotilla wiki resolve \S+ (\w+)/.exec((await flotilla(world, ['wiki', 'review'])).stdout);
  const resolve = (...more) => flotilla(world, ['wiki', 'resolve', ORCHARD, id, '--keep', 'new', ...more]);
  expect(await resolve()).toMatchObject({ code: 2, stderr: expect.stringContaining('Say which claim') });
  expect((await resolve('--replaces', 'three weeks')).code).toBe(0);
  expect(filesIn(world.work)['Orchard/_topics/quillmere-glass.md']).toMatch(
    /five weeks[^]*## Resolved\n\n.*three weeks \(superseded/,
  );
  expect(await flotilla(world, ['wiki', 'lint', 'proofreader'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('keeps no wiki'),
  });
});
