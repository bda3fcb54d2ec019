import * as fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { KeywordIndex } from '../../src/platform/keyword-index.ts';
import { Database } from '../../src/platform/sqlite.ts';

function indexOf(bodies = {}) {
  const db = new Database(() => ':memory:', { durable: true });
  onTestFinished(() => db.close());
  const index = new KeywordIndex(db, 'test', { title: 3, body: 1 });
  index.put(Object.entries(bodies).map(([key, body]) => ({ key, fields: { body } })));
  return { index, db, keys: (query, options) => index.search(query, options).map(({ key }) => key) };
}

test.each([
  ['inflections', 'retrying failures', 'It retried the failure.'],
  ['irregular verbs', 'buy', 'She bought it.'],
  ['camel case', 'http header', 'parseHTTPHeader()'],
  ['snake case for camel', 'useFakeTimers', 'use_fake_timers'],
  ['an identifier in lower case', 'tofixed', 'x.toFixed(2)'],
  ['words that are joined there', 'data frame', 'a dataframe'],
  ['abbreviations', 'database', 'the db is down'],
  ['the plural of an acronym', 'jwt cpu', 'JWTs and CPUs'],
  ['a longer word', 'file', 'the filename'],
  ['a shorter word', 'mentorship', 'my mentor'],
  ['a synonym', 'folder', 'the directory'],
  ['a slip of the finger', 'kuberentes', 'Kubernetes pods'],
  ['accents', 'cafe', 'Le CAFÉ'],
  ['decomposed accents', 'café', 'cafe\u0301'],
  ['C++', 'c++', 'Written in C++.'],
  ['Chinese', '数据库连接', '请先关闭数据库连接再退出'],
  ['Japanese', 'タイマー', 'テストの後でタイマーを戻す'],
  ['Korean with a particle', '데이터베이스', '데이터베이스를 닫으세요'],
  ['Thai', 'ฐานข้อมูล', 'ปิดฐานข้อมูลก่อนออก'],
  ['Latin inside Chinese', 'pnpm', '请使用pnpm安装'],
  ['Cyrillic', 'ошибка', 'Ошибка сборки'],
])('finds %s', (_name, query, body) => {
  expect(indexOf({ wanted: body, other: 'Something else about plain C.' }).keys(query)).toEqual(['wanted']);
});

test('a title outweighs a body, and a phrase its scattered words', () => {
  const { index, keys } = indexOf({ apart: 'pool of red connection', together: 'red connection pool of' });
  expect(keys('connection pool')).toEqual(['together', 'apart']);
  index.put([
    { key: 'body', fields: { title: 'one', body: 'cache' } },
    { key: 'title', fields: { title: 'cache', body: 'one' } },
  ]);
  expect(keys('cache')).toEqual(['title', 'body']);
});

test('early words count for more, and so does a title that the query covers', () => {
  const { index, keys } = indexOf({ late: 'one two three four five cache', early: 'cache one two three four five' });
  expect(keys('cache')).toEqual(['early', 'late']);
  index.put([
    { key: 'part', fields: { title: 'walrus tusk', body: 'ivory' } },
    { key: 'whole', fields: { title: 'walrus', body: 'tusk ivory' } },
  ]);
  expect(keys('walrus')).toEqual(['whole', 'part']);
});

test('the word itself beats any number of its stand-ins, and a short start is not one', () => {
  const { keys } = indexOf({ many: 'delete drop erase discard', exact: 'one two three remove', pet: 'cat' });
  expect(keys('remove')).toEqual(['exact', 'many']);
  expect(keys('category')).toEqual([]);
});

test('function words find nothing beside a real word', () => {
  expect(indexOf({ a: 'what is the plan' }).keys('what is the weather')).toEqual([]);
});

test('a scope is searched whole, however well other scopes match', () => {
  const { index, keys } = indexOf();
  const crowd = Array.from({ length: 5000 }, (_, at) => ({
    key: `n${at}`,
    scope: 'big one',
    fields: { title: 'deploy' },
  }));
  index.put([...crowd, { key: 'mine', scope: 'small', fields: { body: 'a long text that mentions deploy once' } }]);
  expect(keys('deploy', { scopes: ['small'] })).toEqual(['mine']);
  expect(keys('deploy', { scopes: [] })).toEqual([]);
  expect(keys('deploy', { limit: 6000 })).toHaveLength(5001);
});

test('a hurried search scores its hits in full, and falls back on common words', () => {
  const { index, keys } = indexOf();
  const bodyOf = (at) =>
    `${at % 2 ? 'deploy' : 'revert'} ${at % 3 ? 'server' : ''} ${at % 150 === 7 || at % 500 === 0 ? 'walrus' : ''}`;
  index.put(Array.from({ length: 4500 }, (_, at) => ({ key: `n${at}`, scope: 'big', fields: { body: bodyOf(at) } })));
  index.put([{ key: 'mine', scope: 'small', fields: { body: 'deploy' } }]);
  const scores = (hurried) => index.search('deploy walrus server', { hurried, limit: 25 }).map(({ score }) => score);
  expect(scores(true)).toEqual(scores(false));
  expect(keys('deploy walrus server', { hurried: true, scopes: ['small'] })).toEqual(['mine']);
});

test('any text is a query', async () => {
  const { keys } = indexOf({ a: 'near or not' });
  await fc.assert(
    fc.property(fc.string({ unit: 'binary' }), (text) => keys(`"${text}* NEAR( \ud800`).includes('a')),
    { seed: 1 },
  );
});

test('after any puts and removals it scores as a fresh index does', async () => {
  const words = fc.array(fc.constantFrom('alpha', 'beta', 'the', 'gammaDelta', '数据'), { maxLength: 5 });
  const step = fc.tuple(fc.constantFrom('a', 'b', 'c', 'd'), fc.option(words));
  await fc.assert(
    fc.property(fc.array(step, { maxLength: 12 }), (steps) => {
      const { index, db } = indexOf();
      const left = {};
      for (const [key, body] of steps) {
        if (body) index.put([{ key, fields: { body: (left[key] = body.join(' ')) } }]);
        else if (delete left[key]) index.remove([key]);
      }
      const scores = (from) =>
        Object.fromEntries(from.search('the alpha delta 数据').map(({ key, score }) => [key, score]));
      expect(scores(index)).toEqual(scores(indexOf(left).index));
      index.remove(Object.keys(left));
      expect(db.all('SELECT * FROM test_postings')).toEqual([]);
    }),
    { seed: 2, numRuns: 40 },
  );
});
