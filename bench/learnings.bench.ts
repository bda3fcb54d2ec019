// 10,000 synthetic notes of 50 words each, drawn from 30,000 by Zipf's law. Indexing is timed once, from files to a
// searchable index. A search of six such words is timed in process, in turn with SQLite's FTS5 ranking the same notes
// for the same words, and `flotilla recall` as a whole process, which also checks every file for edits.
// The prompt hook is in hooks.bench.ts, and the quality of recall in recall-quality.ts.
import { mkdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { duplicates } from '../src/learnings/browse.ts';
import { LearningStore } from '../src/learnings/store.ts';
import { Database } from '../src/platform/sqlite.ts';
import { BIN } from '../test/support/cli.ts';
import { createWorld } from '../test/support/world.ts';
import { lessonScores, writeLessons } from './lessons.ts';
import { compare, figure, runProgram, timed } from './measure.ts';

const NOTES = 10_000;

let seed = 1;
const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
const word = () =>
  `w${Math.floor(30_000 ** random())
    .toString(26)
    .replace(/\d/g, (digit) => 'qrstuvwxyz'[digit])}k`;
const words = (count) => Array.from({ length: count }, word).join(' ');

export default async function learnings() {
  const world = await createWorld();
  const store = new LearningStore(world.env);
  const plain = new Database(() => ':memory:', { durable: true });
  plain.define('plain', ["CREATE VIRTUAL TABLE notes USING fts5(text, tokenize = 'porter')"]);
  mkdirSync(store.fileOf('documents'), { recursive: true });
  plain.transaction(() => {
    for (let n = 0; n < NOTES; n++) {
      const [title, insight, body] = [6, 14, 30].map(words);
      writeFileSync(
        store.fileOf(`documents/${n}.md`),
        `---\nid: lrn-${n}\ntitle: ${title}\nkey_insight: ${insight}\n---\n\n${body}\n`,
      );
      plain.run('INSERT INTO notes VALUES (?)', `${title} ${insight} ${body}`);
    }
  });

  figure('Indexing 10,000 learnings', await timed(() => void store.refresh()), { unit: 'ms' });
  figure('Checking them all for edits', await timed(() => void store.refresh()), { unit: 'ms' });
  store.db.get('PRAGMA wal_checkpoint');
  figure('Their index', statSync(join(store.state, 'index.db')).size / 2 ** 20, { unit: 'MB' });
  figure('Looking for duplicates among them', await timed(() => void duplicates(store)), { unit: 'ms' });
  const queries = Array.from({ length: 50 }, () => words(6));
  const sql = 'SELECT rowid FROM notes WHERE notes MATCH ? ORDER BY rank LIMIT 10';
  await compare('50 searches of them', () => Promise.all(queries.map((query) => store.recall(query))), {
    against: ['plain FTS5', () => queries.forEach((query) => plain.all(sql, query.replaceAll(' ', ' OR ')))],
    runs: 5,
  });
  const recall = () => runProgram(process.execPath, [BIN, 'recall', queries[0]], { env: world.env, cwd: world.work });
  await compare('`flotilla recall`, 10,000 notes', recall, { runs: 7 });

  const small = new LearningStore({ ...world.env, GLOBAL_LEARNINGS_PATH: join(world.root, 'lessons') });
  writeLessons(small);
  for (const [what, share] of Object.entries(await lessonScores(small)))
    figure(`Keyword gate, ${what}`, share * 100, { unit: '%', atMost: what.includes('their note') ? undefined : 5 });
  for (const each of [store, small, plain]) each.close();
  await world.close();
}
