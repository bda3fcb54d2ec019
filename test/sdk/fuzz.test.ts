import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, mkdtempSync, readdirSync, realpathSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { AgentError, decide, parseRule, policyOf } from '../../src/sdk/index.ts';
import { PROJECT, writeFiles } from '../support/world.ts';

const cwd = realpathSync(mkdtempSync(join(PROJECT, '.scratch/fuzz-')));
afterAll(() => rmSync(cwd, { recursive: true }));

const policy = (permissions) => policyOf({ backend: 'codex', cwd, env: { HOME: join(cwd, 'home') }, permissions });
const shell = (command) => ({ id: '1', name: 'Bash', input: { command } });
const textOf = (pieces, maxLength) => fc.array(fc.constantFrom(...pieces), { maxLength }).map((list) => list.join(''));
const RUNS = Number(globalThis.testOptions.FUZZ_RUNS ?? 1);

test('whatever bash really runs, the gate has seen', async () => {
  // The only program on bash's PATH. It leaves a file named for the case.
  writeFiles(cwd, { 'bin/mark': '#!/bin/sh\n: > "$RAN"\n', 'ran/.keep': '', 'work/.keep': '' });
  chmodSync(join(cwd, 'bin/mark'), 0o755);
  const name = fc.constantFrom('mark', 'mark', "m'ar'k", 'ma\\rk', 'ma\\\nrk', "$'\\x6dark'", '{mark,x}', 'ma""rk');
  // prettier-ignore
  const frames = [
    ...['$(@)', '`@`', '"@"', "'@'", '(@)', '{ @; }', '! @', 'x=@', 'x=(@)', 'x[@]=1', 'echo @', ': <(@)', ': <<<@', ': #@', ':#@'],
    ...['${x:-@}', '${x/a/@}', '${x#@}', '${x[@]}', '${x:@}', '$((@))', '$[@]', '((@))', '[[ @ ]]', '[[ a =~ @ ]]', '[ @ ]', '$"@"', "$'@'"],
    ...[': <<E\n@\nE\n', ": <<'E'\n@\nE\n", ': <<-E\n\tE\n@', ': <<E\nE\\\n\n@\nE\n', 'case @ in a) :;; esac', 'case a in @) :;; esac', 'case a in a) @;; esac'],
    ...['for i in @; do :; done', 'if @; then :; fi', 'eval @', 'time @', 'command @', 'x=1 @', '2>&1 @', ': && @', ': | @', ':\n@', ':\r@', '\\@', '{a,@}'],
    ...['printf -v @ x', 'test -v @', 'declare @', 'declare -a @', 'declare -i @', 'export @', 'read @', 'unset @', 'wait -p @', 'getopts a @', 'x[@]', ': x[@]', '<(@)', ': >x[@]', 'y=@; $y'],
  ];
  const line = fc
    .tuple(name, fc.array(fc.constantFrom(...frames), { minLength: 1, maxLength: 5 }))
    .map(([word, around]) => around.reduce((inner, frame) => frame.replace('@', () => inner), word));
  const gate = policy({ mode: 'bypassPermissions', deny: ['Bash(mark *)'] });
  const lines = [...new Set(await fc.sample(line, { seed: 11, numRuns: 1500 * RUNS }))];
  const allowed = lines.filter((command) => decide(gate, shell(command)).verdict === 'allow');
  const each =
    'while IFS= read -rd "" line; do (export RAN="$0/$((n))"; x=(a); eval "$line"; wait) </dev/null; n=$((n+1)); done; :';
  execFileSync('/bin/bash', ['-c', each, join(cwd, 'ran')], {
    cwd: join(cwd, 'work'),
    env: { PATH: join(cwd, 'bin') },
    input: [...allowed, 'mark', ''].join('\0'),
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  expect(existsSync(join(cwd, 'ran', String(allowed.length)))).toBe(true);
  expect(allowed.length).toBeGreaterThan(100);
  expect(readdirSync(join(cwd, 'ran')).flatMap((at) => allowed[at] ?? [])).toEqual([]);
});

test('any text is a rule that can be applied, or is refused with a fix', async () => {
  const tool = fc.constantFrom('Bash', 'Read', 'Edit', 'WebFetch', 'Agent', 'mcp__a', '*', '');
  const pieces = [...'ab -*?[]{}()!|\\/.~:,"\'\0\né', '**', '..', 'domain:', '--', '{1..9}', '[z-a]', '[[:x:]]'];
  const calls = [
    shell('a -b c > d'),
    { name: 'Read', input: { file_path: 'a/b' } },
    { name: 'Write', input: { file_path: 'a' } },
    { name: 'WebFetch', input: { url: 'https://a.example/' } },
  ];
  await fc.assert(
    fc.property(tool, textOf(pieces, 8), (name, inner) => {
      const text = `${name}(${inner})`;
      try {
        parseRule(text);
      } catch (error) {
        return error instanceof AgentError && Boolean(error.fix);
      }
      const gate = policy({ mode: 'bypassPermissions', deny: [text] });
      return calls.every((call) => /^(allow|deny|ask)$/.test(decide(gate, call).verdict));
    }),
    { seed: 11, numRuns: 500 * RUNS },
  );
});

test.each([
  ['nested', `${'$('.repeat(20_000)}ls${')'.repeat(20_000)}`],
  ['grouped', `${'( '.repeat(50_000)}ls${' )'.repeat(50_000)}`],
  ['chained', 'ls; '.repeat(20_000)],
  ['piped', `${'ls | '.repeat(20_000)}ls`],
  ['wide', `rm ${'a '.repeat(40_000)}`],
  ['unclosed', '"${'.repeat(100_000)],
])('a huge %s command gets a decision, and no rule allows it unread', (_name, command) => {
  const { verdict } = decide(policy({ mode: 'dontAsk', allow: ['Bash'], deny: ['Bash(rm -rf *)'] }), shell(command));
  expect(verdict).toBe('deny');
});

test('what lies past the limit on size cannot slip by a rule on files', () => {
  const command = shell(`${'true; '.repeat(1001)}rm a.md`);
  expect(decide(policy({ mode: 'auto', deny: ['Edit(*.md)'] }), command).verdict).toBe('ask');
});

test('a glob of many stars, or a path longer than any system takes, is decided without a long search', () => {
  writeFiles(cwd, { ['a'.repeat(200)]: '', '.env': '' });
  const verdict = (command) => decide(policy({ deny: ['Read(.env)'] }), shell(command)).verdict;
  expect(verdict(`ls ${'*a'.repeat(20)}b`)).toBe('ask');
  expect(verdict(`cat ${'a/'.repeat(400_000)}`)).toBe('allow');
  expect(verdict(`cat ${'a/../'.repeat(100_000)}.env`)).toBe('deny');
});
