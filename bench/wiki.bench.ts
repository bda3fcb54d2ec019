// Method: two generated wikis, of 1,000 and 10,000 topics. Pages are of one length: a summary, six claims drawn from a
// skewed vocabulary, three links, and a source shared with 19 others. One in 50 has a broken link. Lint and search are
// timed on each in turn, both as the built command and inside a running engine, where Node's start-up cannot flatter
// the ratio. Growing no faster than the wiki means a ratio of at most 10. The search index is built in the warm-up,
// and one page is changed before each lint in the engine.
// The prompt is the pages and question that a scripted model receives from the real Claude Code CLI.
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { localClient } from '../src/api/local.ts';
import { createEngine } from '../src/engine/engine.ts';
import { BIN } from '../test/support/cli.ts';
import { agentFiles, writeFleet } from '../test/support/fleet.ts';
import { createWorld } from '../test/support/world.ts';
import { compare, figure, runProgram } from './measure.ts';

const keeper = 'keeper';
const QUESTION = 'What do we know about bakeda, dofika and mulosa?';

/** A pronounceable word for each number. */
const word = (number) =>
  [number, number / 40, number / 1600]
    .map((digit) => 'bdfklmst'[Math.floor(digit) % 8] + 'aeiou'[Math.floor(digit / 8) % 5])
    .join('');

function pagesOf(count) {
  let seed = 1;
  const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
  const sentence = () => Array.from({ length: 12 }, () => word(Math.floor(random() ** 3 * 20_000))).join(' ');
  const name = (at) => `${word(((at % count) * 7919) % 64_000)}-${word(at % count)}`;
  const files = {};
  for (let at = 0; at < count; at++) {
    const source = `Notes/note-${Math.floor(at / 20)}`;
    const links = [name(at + 1), name(at + count - 1), at % 50 ? name(at + count / 2) : 'nowhere'];
    files[`${source}.md`] = 'A source.';
    files[`_topics/${name(at)}.md`] = [
      `---\ntype: entity\nname: ${name(at)}\nsummary_refreshed: 2027-01-01\nclaims_at_refresh: 6\n---\n`,
      `<!-- wiki-keeper:summary:begin -->\n## Summary\n\n- ${sentence()}\n<!-- wiki-keeper:summary:end -->\n\n## Claims\n`,
      ...Array.from({ length: 6 }, () => `- 2026-12-01 [note]: from [[${source}]]: ${sentence()}`),
      `\n## See also\n\n${links.map((link) => `- [[${link}]]\n`).join('')}`,
    ].join('\n');
  }
  const entries = Array.from({ length: count }, (_none, at) => `- [[${name(at)}]]\n`).join('');
  return { ...files, 'index.md': `<!-- wiki-keeper:begin -->\n${entries}<!-- wiki-keeper:end -->\n` };
}

async function wikiOf(count) {
  const world = await createWorld();
  writeFleet(world, agentFiles(keeper, {}, { wiki_keeper: { scope_root: '/' } }), pagesOf(count));
  const engine = createEngine({ root: world.work, env: world.env });
  world.defer(() => engine.close());
  const { call } = localClient(engine);
  const command = (...args) =>
    runProgram(process.execPath, [BIN, 'wiki', ...args], { cwd: world.work, env: world.env });
  return {
    world,
    lint() {
      appendFileSync(join(world.work, `_topics/${word(0)}-${word(0)}.md`), '\n');
      return call('wiki.lint', { keeper });
    },
    search: () => call('wiki.search', { keeper, text: QUESTION }),
    // It finds the broken links, and so exits with 1.
    lintCommand: () =>
      command('lint', keeper).catch((error) => /broken-link/.test(error.message) || Promise.reject(error)),
    searchCommand: () => command('search', keeper, QUESTION),
    async promptChars() {
      world.model.script({ answer: { answer: [], details: [], gaps: [], kind: 'lookup' } });
      await call('runs.wait', await call('wiki.query', { keeper, question: QUESTION }));
      return /<page id=.*<\/question>/.exec(world.model.last)[0].length;
    },
  };
}

export default async function () {
  const [small, large] = [await wikiOf(1000), await wikiOf(10_000)];
  try {
    for (const [what, work, runs] of [
      ['Wiki lint in the engine', 'lint', 9],
      ['Wiki search in the engine', 'search', 9],
      ['`flotilla wiki lint`', 'lintCommand', 1],
      ['`flotilla wiki search`', 'searchCommand', 3],
    ])
      await compare(`${what}, 10,000 pages`, large[work], { against: ['1,000 pages', small[work]], within: 10, runs });
    const [few, many] = [await small.promptChars(), await large.promptChars()];
    figure("A wiki query's prompt, 1,000 pages", few, { unit: 'characters' });
    figure("A wiki query's prompt, 10,000 pages", many, { unit: 'characters', atMost: Math.round(few * 1.05) });
  } finally {
    await Promise.all([small.world.close(), large.world.close()]);
  }
}
