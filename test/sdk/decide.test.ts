import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { afterAll, describe, expect, test } from 'vitest';
import { decide, parseRule } from '../../src/sdk/index.ts';
import { buildPolicy } from '../../src/sdk/permissions/policy.ts';
import { PERMISSION_MODES } from '../../src/sdk/permissions/types.ts';
import { PROJECT, writeFiles } from '../support/world.ts';

const root = realpathSync(mkdtempSync(join(PROJECT, '.scratch/decide-')));
const cwd = join(root, 'my (odd) [vault]');
writeFiles(cwd, {
  'a.md': '',
  '.env': '',
  'notes/b.md': '',
  'secret/key': '',
  '_fleet/settings.md': '',
  '../far.md': '',
  '../state/token': '',
});
mkdirSync(join(root, 'home'));
symlinkSync('_fleet', join(cwd, 'shortcut'));
symlinkSync('../nowhere-yet', join(cwd, 'dangling'));
symlinkSync(join(root, 'state'), join(cwd, 'notes/deep'));
afterAll(() => rmSync(root, { recursive: true }));

function decision(permissions, call, sandbox = true) {
  const options = {
    cwd,
    permissions: { protectedPaths: ['_fleet'], hiddenPaths: ['../state'], ...permissions },
    mcpServers: { 'my-shop': {} },
    tools: [{ name: 'remember' }],
  };
  const [name, input] = typeof call === 'string' ? ['Bash', { command: call }] : call;
  return decide(buildPolicy(options, { HOME: join(root, 'home') }, sandbox), { id: '1', name, input });
}
const verdict = (...args) => decision(...args).verdict;
const edit = (file_path) => ['Write', { file_path }];
const read = (file_path) => ['Read', { file_path }];

describe('a denied command', () => {
  const permissions = { mode: 'auto', deny: ['Bash(git push *)'] };

  test.each([
    'git push',
    'git   push  origin',
    `'git' "pu"sh`,
    'g\\it push',
    "git $'pu\\x73h'",
    '/usr/bin/git push',
    'git -C . -c a=b --no-pager push',
    'git push > /dev/null 2>&1',
    'true && (false || { git push; })',
    'ls | git push &',
    'echo $(git push)',
    'echo "`git push`"',
    'cat <(git push)',
    'cat <<END\n$(git push)\nEND',
    'echo ${X:-$(git push)}',
    'ls > "$(git push)"',
    'X=$(git push)',
    'for x in a; do git push; done',
    'if git push; then :; fi',
    'f() { git push; }',
    'A=1 env -i B=2 nice -n 5 timeout 3 nohup git push',
    'sudo -u root git push',
    'command git push',
    `bash -lc "sh -ec 'git push'"`,
    'eval git push',
    'echo | xargs -n 1 git push',
    'find . -exec git push {} \\;',
    '! time git push',
  ])('is found in: %s', (command) =>
    expect(decision(permissions, command)).toMatchObject({ verdict: 'deny', rule: 'Bash(git push *)' }),
  );

  test.each([
    'git $ACTION',
    '$GIT push',
    'git {push,x}',
    'echo git push | sh',
    'sh <<< "git push"',
    'env -S "git push"',
    'eval "$X"',
    'echo push | xargs git',
    'git pu(',
    'source /dev/stdin',
    'trap "git push" EXIT',
    '/usr/bin/gi? push',
  ])('may be hidden in, so a person is asked about: %s', (command) =>
    expect(verdict(permissions, command)).not.toBe('allow'),
  );

  test.each([
    'git status',
    'git pushy',
    'echo git push',
    'git commit -m "git push"',
    'git log $FILE',
    "cat <<'END'\n$(git push)\nEND",
    'ls # git push',
  ])('is not in: %s', (command) => expect(verdict(permissions, command)).toBe('allow'));
});

test.each([
  ['Bash(git:*)', 'git', 'allow'],
  ['Bash(git:*)', 'gitk', 'deny'],
  ['Bash(git * main)', 'git checkout main', 'allow'],
  ['Bash(git * main)', 'git checkout dev', 'deny'],
  ['Bash(npm test)', 'CI=1 timeout 60 npm test', 'allow'],
  ['Bash(npm test)', 'npm test --update', 'deny'],
  ['Bash(npm test)', 'npm $X', 'deny'],
  ['Bash(npm *)', './npm test', 'deny'],
  ['Bash(npm *)', 'PATH=. npm test', 'deny'],
  ['Bash(npm *)', 'PATH=.; npm test', 'deny'],
  ['Bash(npm *)', 'env NODE_OPTIONS=-r./x npm test', 'deny'],
  ['Bash(npm *)', 'sudo npm test', 'deny'],
  ['Bash(npm *)', 'npm test; ls', 'deny'],
  ['Bash(echo "a b")', "echo 'a b'", 'allow'],
  ['bash', 'anything at all', 'allow'],
  ['Bash', 'echo "unclosed', 'deny'],
])('under dontAsk, %s makes `%s` a %s', (rule, command, expected) =>
  expect(verdict({ mode: 'dontAsk', allow: [rule] }, command)).toBe(expected),
);

test.each([
  ['cat a.md notes/*.md | sort | uniq -c | head -n 5', 'allow'],
  ["sed -n '1,20p' a.md", 'allow'],
  ['cd notes && grep -n x ../a.md 2>/dev/null', 'allow'],
  ["find . -name '*.md' -mtime -1 -not -path './_fleet/*'", 'allow'],
  ["grep -rn --include='*.md' -e '- \\[ \\]' .", 'allow'],
  ['git --no-pager log --oneline', 'allow'],
  ['cat ../far.md', 'ask'],
  ['cd .. && ls', 'ask'],
  ['cat $FILE', 'ask'],
  ['sed -i s/a/b/ a.md', 'ask'],
  ["sed -n 'w out' a.md", 'ask'],
  ['sort -o a.md a.md', 'ask'],
  ['uniq a.md out', 'ask'],
  ['find . -delete', 'ask'],
  ['rg --pre ./x y', 'ask'],
  ['git diff --output=x', 'ask'],
  ['git -c core.pager=x log', 'ask'],
  ['cat a.md > copy.md', 'ask'],
  ['cat < /dev/tcp/127.0.0.1/1', 'ask'],
  ['cat notes/deep/token', 'deny'],
  ['cat ~/.codex/auth.json', 'deny'],
  ['cat "$HOME/.claude/.credentials.json"', 'deny'],
])('under acceptEdits, `%s` is an %s', (command, expected) => expect(verdict({}, command)).toBe(expected));

test.each([
  [{ deny: ['Read(.env)'] }, read('notes/.env'), 'deny'],
  [{ deny: ['Read(./.env)'] }, read('notes/.env'), 'allow'],
  [{ deny: ['Read(.env)'] }, 'cat .en*', 'deny'],
  [{ deny: ['Read(.env)'] }, 'wc < .env', 'deny'],
  [{ deny: ['Read(secret)'] }, read('secret/key'), 'deny'],
  [{ deny: ['Read(/secret/**)'] }, read('secret/key'), 'deny'],
  [{ mode: 'auto', deny: [`Read(${root}/far.md)`] }, read('../far.md'), 'deny'],
  [{ allow: [`Read(/${root}/*.md)`] }, read('../far.md'), 'allow'],
  [{ allow: ['Read(~/**)'] }, read('~/x'), 'allow'],
  [{ mode: 'dontAsk', allow: ['Edit(notes/*.md)'] }, edit('notes/new.md'), 'allow'],
  [{ mode: 'dontAsk', allow: ['Edit(notes/*.md)'] }, edit('notes/new.sh'), 'deny'],
  [{ mode: 'auto', deny: ['Edit(*.md)'] }, 'rm notes/b.md', 'deny'],
  [
    { mode: 'auto', deny: ['Edit(*.md)'] },
    "apply_patch <<'P'\n*** Begin Patch\n*** Delete File: a.md\n*** End Patch\nP",
    'deny',
  ],
  [{}, edit('shortcut/settings.md'), 'deny'],
  [{}, edit('dangling'), 'deny'],
  [{}, edit('notes/deep/../far.md'), 'deny'],
  [{}, edit('notes/AGENTS.md'), 'deny'],
  [{}, edit('.git/HEAD'), 'deny'],
  [
    {},
    ['apply_patch', { command: '*** Begin Patch\n*** Update File: a.md\n  *** Move to: _fleet/x.md\n*** End Patch' }],
    'deny',
  ],
  [{}, ['apply_patch', { command: 'no headers' }], 'deny'],
  [{}, read('/proc/self/environ'), process.platform === 'linux' ? 'deny' : 'ask'],
  [{ allow: ['WebFetch(domain:example.com)'] }, ['WebFetch', { url: 'https://EXAMPLE.com./a' }], 'allow'],
  [{ allow: ['WebFetch(domain:example.com)'] }, ['WebFetch', { url: 'https://example.com@example.org/' }], 'ask'],
  [
    { allow: ['WebFetch'], deny: ['WebFetch(domain:*.example.com)'] },
    ['WebFetch', { url: 'https://a.example.com' }],
    'deny',
  ],
  [{}, ['mcp__my-shop__list', {}], 'ask'],
  [{ allow: ['mcp__my-shop'] }, ['mcp__my-shop__list', {}], 'allow'],
  [{ mode: 'dontAsk' }, ['mcp__my-shop__list', {}], 'allow'],
  [{ mode: 'dontAsk', deny: ['mcp__my-shop__del*'] }, ['mcp__my_shop__delete', {}], 'deny'],
  [{ mode: 'bypassPermissions' }, ['mcp__other__list', {}], 'deny'],
  [{ mode: 'plan' }, ['mcp__flotilla__remember', {}], 'allow'],
  [{ deny: ['mcp__flotilla__remember'] }, ['mcp__flotilla__remember', {}], 'deny'],
  [{}, ['SomeNewTool', {}], 'ask'],
])('%j makes %j a %s', (permissions, call, expected) => expect(verdict(permissions, call)).toBe(expected));

test.each([
  ['make', 'ask'],
  ['git status', 'ask'],
  ['grep -r x ..', 'ask'],
  ['cat _fleet/settings.md', 'allow'],
  ['python3 tool.py --out=_fleet/x', 'deny'],
])('with no sandbox, auto makes `%s` an %s', (command, expected) =>
  expect(verdict({ mode: 'auto', allow: ['Bash(python3 *)', 'Read'] }, command, false)).toBe(expected),
);

// prettier-ignore
test.each([
  // The rule, what it covers, and what it leaves alone.
  ['rm -rf *', ['rm -fr x', 'rm -r -f x', 'rm x -Rf', 'rm -vfr', 'rm --force --recursive x', 'rm --rec --f x', 'sudo /bin/rm -f x -r'], ['rm -r x', 'rm -f x', 'rm -f -- -r', 'ls -rf', 'echo rm -fr']],
  ['rm -rf /', ['rm -fr /', 'rm -r -f new /'], ['rm -fr new']],
  ['rm -rf ~', ['rm -fr ~'], ['rm -fr new']],
  ['rm new', ['rm -f new', 'rm -- new'], ['rm -f newer']],
  ['git push --force:*', ['git push origin main --force', 'git -C . push -uf origin'], ['git push origin', 'git stash push -f', 'git push --follow-tags']],
  ['git push origin main', ['git push -u origin main'], ['git push -u origin work']],
  ['git commit --no-verify *', ['git commit -m x -n'], ['git commit -m "$(cat a.md)"', 'git commit --no-edit']],
  ['kubectl delete *', ['kubectl -n shop delete pod', 'kubectl --context=a delete pod'], ['kubectl get delete']],
  ['curl -X POST *', ['curl -s url -XPOST', 'curl --request=POST url'], ['curl -X GET url']],
  ['find * -delete', ['find . -delete -name x'], ['find . -depth -type f -ls']],
])('a deny or ask rule for %s covers its other spellings', (pattern, covered, others) => {
  const verdicts = (list, commands) =>
    commands.map((command) => [command, verdict({ mode: 'bypassPermissions', [list]: [`Bash(${pattern})`] }, command)]);
  for (const list of ['deny', 'ask']) {
    expect(verdicts(list, covered)).toEqual(covered.map((command) => [command, list]));
    expect(verdicts(list, others)).toEqual(others.map((command) => [command, 'allow']));
  }
});

test('a computed word may complete the options of a deny rule, and an allow rule covers only its own spelling', () => {
  expect(verdict({ mode: 'auto', deny: ['Bash(rm -rf *)'] }, 'rm -f $FLAGS new')).toBe('ask');
  expect(verdict({ mode: 'auto', deny: ['Bash(rm -rf *)'] }, 'rm -f -- "$file"')).toBe('allow');
  expect(verdict({ mode: 'dontAsk', allow: ['Bash(rm -i *)'] }, 'rm new -i')).toBe('deny');
});

describe('everyday commands', () => {
  const each = (title, permissions, expected, commands, sandbox = true) =>
    test.each(commands)(`${title}: %s`, (command) => expect(verdict(permissions, command, sandbox)).toBe(expected));

  each('only read', { deny: ['Read(.env)'] }, 'allow', [
    'date -Iseconds',
    'ls notes/*.md | cut -d/ -f2 | sort -t / | paste -sd, -',
    'grep -A 3 / a.md; echo "exit: $?"',
    'grep -rn x . --exclude=.env --exclude-dir .env',
    'find . -name .env',
    'diff /dev/null a.md',
    'set -euo pipefail; command -v node || exit 1',
    "sed -n '/^---$/,/^---$/p' a.md | sed 's|^./||'",
    'git -C notes status && git branch --show-current && git remote -v',
  ]);
  each('do more than read', {}, 'ask', [
    'date -us now',
    'git branch new',
    'git branch -D main',
    'git -C .. log',
    "sed 's/a/b/w out' a.md",
    "sed 's/a/b/e' a.md",
    "sed -n '/a/w p' a.md",
    "grep '' ../far.md",
    'grep -e x ../far.md',
    'grep -A3 x ../far.md',
    'rg --files ..',
    'set -a',
  ]);
  each('run in a sandbox', { mode: 'auto', deny: ['Bash(git push *)'] }, 'allow', [
    "sed -i '' '/^draft/d' a.md",
    "sed -i -e '/a/d' -e '/b/d' a.md",
    "sed -i -Ee '/^draft/d' a.md",
    'make | tee /dev/stderr',
    'ln -s ../far.md near.md',
    'make > "$TMPDIR/log"',
    'cd "$(git rev-parse --show-toplevel)" && make',
    'echo $((60 * 24))',
    'bash --version',
    'rm -r notes',
  ]);
  each('are on the list', { mode: 'dontAsk', allow: ['Bash(npx eslint *)', 'Bash(git commit *)'] }, 'allow', [
    'npx eslint src',
    `git commit -m "$(cat <<'END'\nFix it\n\nAll of it.\nEND\n)"`,
  ]);
  each('are not on the list', { mode: 'dontAsk', allow: ['Bash(npx *)'], deny: ['Bash(vercel *)'] }, 'deny', [
    'npx -y vercel deploy',
    'npx sh -c make',
    'cat < a.md',
    'cd "$X" && npx eslint',
  ]);

  const notes = { mode: 'auto', deny: ['Edit(notes/*.md)'] };
  each('break an Edit rule', notes, 'deny', [
    'rm -rf notes',
    'mv notes old',
    'cp a.md notes/',
    'cp -t notes a.md',
    'chmod -x notes/b.md',
    'sed -i -e s/a/b/ notes/b.md',
    'sed -ie s/a/b/ notes/b.md',
    "sed -i '' s/a/b/ notes/b.md",
  ]);
  each('might break an Edit rule', notes, 'ask', [
    'for f in notes/*; do rm "$f"; done',
    'rm notes/{b,c}.md',
    'find notes -delete',
    'find notes -type f | xargs rm',
    'echo > "$F"',
    'cd "$D" && rm b.md',
  ]);
  each('keep an Edit rule', notes, 'allow', ['rm -rf secret', 'cp .env notes/', 'mv secret notes/']);
  each('reach a protected path', { allow: ['Bash'] }, 'deny', ['rm -rf .', 'cp ../AGENTS.md notes'], false);
  each('search what needs asking', { ask: ['Read(secret/**)'] }, 'ask', ['grep -r x .', 'rg x']);
  each('search beside it', { ask: ['Read(key)'] }, 'allow', ['grep -r x notes']);
  each('read a denied file from git', { deny: ['Read(.env)'] }, 'deny', ['git show HEAD:.env']);
});

test.each(['', 'Bash(', 'Bash()', 'git push', 'WebFetch(example.com)', 'mcp__a__b(c)'])('"%s" is not a rule', (rule) =>
  expect(() => parseRule(rule)).toThrow('is not a permission rule'),
);

describe('properties', () => {
  const check = (...args) => fc.assert(fc.property(...args), { seed: 7, numRuns: 300 });
  const RANK = { allow: 0, ask: 1, deny: 2 };
  const word = fc.constantFrom(
    'a.md',
    'notes',
    '-n',
    'push',
    '../far.md',
    'secret/key',
    '_fleet/x',
    '"two words"',
    '$X',
    '*.md',
    'new',
  );
  const simple = fc
    .tuple(fc.constantFrom('git', 'cat', 'rm', 'touch', 'ls', 'make'), fc.array(word, { maxLength: 3 }))
    .map(([program, args]) => [program, ...args].join(' '));
  const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  const wrapping = fc.constantFrom(
    ...[(c) => `true && ${c}`, (c) => `${c}; true`, (c) => `ls | ${c}`, (c) => `( ${c} )`, (c) => `echo "$( ${c} )"`],
    ...[(c) => `sh -c ${quoted(c)}`, (c) => `env A=1 bash -c ${quoted(c)}`, (c) => `if true; then ${c}; fi`],
  );
  const wrapped = (command, wrappings) => wrappings.reduce((text, wrap) => wrap(text), command);
  const path = fc.constantFrom('a.md', 'notes/b.md', 'secret/key', '../far.md', '_fleet/x', 'new');
  const call = fc.oneof(
    simple,
    fc.tuple(simple, fc.array(wrapping, { maxLength: 2 })).map((parts) => wrapped(...parts)),
    path.map(edit),
    path.map(read),
  );
  const rule = fc.constantFrom(
    'Bash',
    'Bash(git *)',
    'Bash(rm:*)',
    'Bash(* push)',
    'Read',
    'Read(secret/**)',
    'Edit',
    'Edit(*.md)',
    'Write(notes/**)',
    '*',
  );
  const rules = fc.array(rule, { maxLength: 3 });
  const permissions = fc.record({ mode: fc.constantFrom(...PERMISSION_MODES), allow: rules, ask: rules, deny: rules });

  test('one more deny or ask rule never lets a call run unasked', () =>
    check(
      permissions,
      call,
      rule,
      fc.constantFrom('deny', 'ask'),
      fc.boolean(),
      (given, action, extra, list, sandbox) => {
        const after = verdict({ ...given, [list]: [...given[list], extra] }, action, sandbox);
        if (after === 'allow') expect(verdict(given, action, sandbox)).toBe('allow');
      },
    ));

  test('one more allow rule never makes a decision stricter, and never beats a deny rule', () =>
    check(permissions, call, rule, (given, action, extra) => {
      const [before, after] = [decision(given, action), decision({ ...given, allow: [...given.allow, extra] }, action)];
      expect(RANK[after.verdict]).toBeLessThanOrEqual(RANK[before.verdict]);
      if (before.rule && before.verdict !== 'allow') expect(after.verdict).toBe(before.verdict);
    }));

  test('a denied command stays denied however it is wrapped', () =>
    check(permissions, fc.array(wrapping, { maxLength: 4 }), (given, wrappings) => {
      expect(verdict({ ...given, deny: ['Bash(rm *)'] }, wrapped('rm new', wrappings))).toBe('deny');
    }));

  test('the order of rules does not matter', () =>
    check(permissions, call, (given, action) => {
      expect(
        verdict(
          { ...given, allow: given.allow.toReversed(), ask: given.ask.toReversed(), deny: given.deny.toReversed() },
          action,
        ),
      ).toBe(verdict(given, action));
    }));

  test('the rules that "always" saves allow that call', () =>
    check(permissions, call, (given, action) => {
      const { verdict: first, suggestions } = decision(given, action);
      if (first === 'ask' && suggestions.length > 0)
        expect(verdict({ ...given, allow: [...given.allow, ...suggestions] }, action)).toBe('allow');
    }));

  test('outside bypassPermissions, no rule allows a protected file to change', () =>
    check(
      permissions,
      fc.constantFrom(edit('_fleet/x'), edit('shortcut/x'), 'echo > _fleet/x', 'cd _fleet && rm settings.md'),
      (given, action) => {
        if (given.mode !== 'bypassPermissions') expect(verdict(given, action)).toBe('deny');
      },
    ));

  test('any text gets a decision', () =>
    check(
      permissions,
      fc.string({ unit: fc.constantFrom(...'ab $(){}[]<>|&;"\'`\\*?~#=\n/.-'), maxLength: 30 }),
      (given, command) => {
        expect(Object.keys(RANK)).toContain(verdict(given, command));
      },
    ));
});
