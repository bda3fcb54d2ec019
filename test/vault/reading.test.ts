import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { chooseCaps, chooseModel } from '../../src/runs/choices.ts';
import { readRunLog } from '../../src/vault/run-log.ts';
import { Vault } from '../../src/vault/vault.ts';
import { testWorld } from '../support/harness.ts';
import { PROJECT, writeFiles } from '../support/world.ts';

const SAMPLE = join(PROJECT, 'test/fixtures/vault');
const sample = new Vault(SAMPLE);

/** The sample fleet with these files in it, given relative to `_fleet/`. */
const withFiles = (files) =>
  sample.preview(new Map(Object.entries(files).map(([file, text]) => [`_fleet/${file}`, text])));
const note = (yaml, body = 'Body.') => `---\n${yaml}\n---\n\n${body}\n`;
const task = (yaml) => withFiles({ 'tasks/t.md': note(`task_id: t\nagent: proofreader\n${yaml}`) });
const agent = (config, others = {}) =>
  withFiles({ 'agents/a/agent.md': note('name: a'), 'agents/a/config.md': config, ...others });
const errorsOf = (fleet) => fleet.problems.filter((problem) => problem.severity === 'error');

describe("Agent Fleet's sample vault", () => {
  const { fleet } = sample;

  test('opens whole, with no error', () => {
    expect(errorsOf(fleet)).toEqual([]);
    expect(['agent', 'skill', 'task', 'channel', 'mcp'].map((kind) => fleet.all(kind).length)).toEqual([4, 6, 4, 3, 2]);
    expect(fleet.settings).toMatchObject({
      max_budget_usd: 2,
      notification_level: 'failures-only',
    });
    expect(fleet.settings.run_log_retention_days).toBeUndefined();
    expect(fleet.get('agent', 'market-scout')).toMatchObject({
      permission_mode: 'dontAsk',
      timeout: 420,
      permissions: { allow: ['Read', 'Grep', 'Glob', 'Write'], deny: ['Bash(curl *)', 'Bash(git push *)'] },
      heartbeat: { schedule: '0 */6 * * *', channel_target: '-1000000000042' },
      wiki_references: [{ agent: 'wiki-keeper-orchard' }],
    });
    expect(fleet.get('agent', 'proofreader')).toMatchObject({
      permission_mode: 'acceptEdits',
      permissions: { allow: ['Read', 'Edit'], deny: ['Bash(rm *)'] },
    });
    expect(fleet.get('channel', 'coop-telegram').default_agent).toBe('market-scout');
  });

  test('says where our defaults differ', () => {
    const messages = withFiles({ 'channels/c.md': note('name: c\ntype: slack\nagent: proofreader\ncredential_ref: r') })
      .problems.map((problem) => problem.message)
      .join('\n');
    for (const key of ['permission_mode', 'mcp_servers', 'approval_required', 'allowed_users', 'runLogRetentionDays'])
      expect(messages).toMatch(new RegExp(`${key}.*Agent Fleet|Agent Fleet.*${key}`));
  });

  test('has run logs that read', () => {
    expect(readRunLog(SAMPLE, '_fleet/runs/2026-12-14/080000-market-scout-weekly-price-report.md')).toMatchObject({
      cost_usd: 0.0312,
      structured_output: { unit_price: 0.41 },
      result: '{"cheapest":"Quillmere Glass","unit_price":0.41}',
      prompt: expect.stringContaining('## Task'),
    });
    expect(readRunLog(SAMPLE, '_fleet/runs/2026-12-12/091604-proofreader-proof-newsletter.md')).toMatchObject({
      status: 'timeout',
      exit_code: null,
      output: '',
      tools: '',
    });
  });

  test.each([
    ['CRLF', (text) => text.replaceAll('\n', '\r\n')],
    ['a BOM', (text) => `\uFEFF${text}`],
    ['spaces after ---', (text) => text.replace(/^---$/gm, '--- \t')],
    ['a blank first line', (text) => `\n${text}`],
    ['tabs', (text) => text.replace(/^ +(?=- |"|\w+:)/gm, (indent) => '\t'.repeat(indent.length / 2))],
    ['yes and no', (text) => text.replace(/: true$/gm, ': Yes').replace(/: false$/gm, ': NO')],
    ['quoted numbers', (text) => text.replace(/^(\w+): ([\d.]+)$/gm, '$1: "$2"')],
    [
      'values in capitals',
      (text) =>
        text.replace(
          /^(adapter|permission_mode|effort|type|priority|transport|model|agent): (.+)$/gm,
          (_all, key, value) => `${key}: ${value.toUpperCase()}`,
        ),
    ],
    ['unquoted ids', (text) => text.replace(/"(-?\d+)"/g, '$1')],
    [
      'comma lists',
      (text) =>
        text.replace(
          /^(skills|tags|allowed_\w+|blocked_tools):\n((?: {2}- .*\n)+)/gm,
          (_all, key, items) =>
            `${key}: ${items
              .replace(/ {2}- |"/g, '')
              .trim()
              .replaceAll('\n', ', ')}\n`,
        ),
    ],
    ['no space after the colon', (text) => text.replace(/^(enabled|permission_mode|timeout): /gm, '$1:')],
  ])('means the same with %s', (_name, retype) => {
    const retyped = sample.preview(new Map([...fleet.sources].map(([file, source]) => [file, retype(source.text)])));
    for (const kind of ['agent', 'skill', 'task', 'channel', 'mcp']) expect(retyped.all(kind)).toEqual(fleet.all(kind));
  });
});

test.each([
  ['type: recurring\nschedule: */15 * * * * # often', { schedule: '*/15 * * * *' }],
  ['type: recurring\nschedule: Weekdays at 7:30AM', { schedule: 'Weekdays at 7:30AM' }],
  [
    'type: once\nrun_at: 2027-03-01 7:30 pm\ntimezone: europe/paris',
    { run_at: '2027-03-01T18:30:00.000Z', timezone: 'Europe/Paris' },
  ],
  ['channel_target: 100000000000000000000001', { channel_target: '100000000000000000000001' }],
  ['channel_target: 007', { channel_target: '007' }],
  ['gate_command: echo note: this: that', { gate_command: 'echo note: this: that' }],
  ['gate_command: ! grep -q done log.md # not yet', { gate_command: '! grep -q done log.md' }],
  ['on_change:\n  - Inbox/**\n  - !Inbox/done/**', { on_change: ['Inbox/**', '!Inbox/done/**'] }],
  ['on_change: [Inbox/**, !Inbox/done/**]', { on_change: ['Inbox/**', '!Inbox/done/**'] }],
  ['active_hours: 9-5pm', { active_hours: '9-5pm' }],
  ['on_change: *.md', { on_change: ['*.md'] }],
  ['on_change: [**/*.md, *.txt]', { on_change: ['**/*.md', '*.txt'] }],
  ['on_change:\n  - **/*.{md,txt}', { on_change: ['**/*.{md,txt}'] }],
  ['max_budget_usd: $0,50\ntimeout: 5m\nmax_tokens: 60,000', { max_budget_usd: 0.5, timeout: 300, max_tokens: 60_000 }],
  ['after: [[proof-newsletter]]\npriority: “High”', { after: 'proof-newsletter', priority: 'high' }],
  ['on_change: &notes [a.md, b.md]\ngate_files: *notes', { gate_files: ['a.md', 'b.md'] }],
  ['priority: ｈｉｇｈ\ntimeout: ３０', { priority: 'high', timeout: 30 }],
  [
    'output_schema:\n\ttype: object\n\tproperties:\n\t\ta:\n\t\t\ttype: string\n\t\tb: {}',
    { output_schema: { properties: { a: { type: 'string' }, b: {} } } },
  ],
  ['Max-Turns: 3\nmy_own_key: kept', { max_turns: 3 }],
  ['output_schema:\n  type: object\n  maxProperties: 2', { output_schema: { type: 'object', maxProperties: 2 } }],
])('a task typed as %j', (yaml, expected) => expect(task(yaml).get('task', 't')).toMatchObject(expected));

test.each([
  ['enabled: maybe', 4, 'true or false'],
  ['enbaled: false', 4, 'Write "enabled"'],
  ['type: recuring', 4, 'Did you mean "recurring"'],
  ['type: recurring', 4, 'needs a schedule'],
  ['schedule: hourly', 4, 'type: recurring'],
  ['type: recurring\nschedule: 61 * * * *', 5, 'not a valid cron line'],
  ['type: recurring\nschedule: 0 0 30 2 *', 5, 'never comes'],
  ['type: recurring\nschedule: every 7m', 5, 'evenly'],
  ['type: once\nrun_at: 01/02/2027', 5, 'year first'],
  ['type: once\nrun_at: 2027-02-30', 5, 'year first'],
  ['max_budget_usd: 1,500', 4, 'ambiguous'],
  ['schedule: daily at 3 and 5pm', 4, 'ambiguous'],
  ['schedule: daily at 9,15', 4, 'ambiguous'],
  ['active_hours: 9-5', 4, 'ambiguous'],
  ['active_hours: 1-5pm', 4, 'ambiguous'],
  ['active_hours: 10-6am', 4, 'ambiguous'],
  ['timezone: BST', 4, 'ambiguous'],
  ['type: recurring\nschedule: daily at 9am and 5:30pm', 5, 'a task for each'],
  ['timezone: Mars/Olympus', 4, 'Europe/Paris'],
  ['output_schema: "{broken"', 4, 'not JSON'],
  ['priority: low\npriority: high', 5, 'only one'],
  ['after: t', 4, 'cycle'],
  ['after: proof-newslettr', 4, 'Did you mean "proof-newsletter"'],
  ['<<<<<<< ours\nenabled: true\n=======\nenabled: false\n>>>>>>> theirs', 4, 'merge conflict'],
  ['x: &x [*x]', 2, 'aliases'],
  [
    [...'abcdefghij'].map((key, at) => `x${key}: &a${at + 1} [${at ? Array(9).fill(`*a${at}`) : 'ha'}]`).join('\n'),
    2,
    'aliases',
  ],
  [`tags: ${'['.repeat(100)}${']'.repeat(100)}`, 4, 'Cannot read'],
])('a task typed as %j stops alone, at line %i', (yaml, line, fix) => {
  const fleet = task(yaml);
  expect(errorsOf(fleet)).toEqual([
    { severity: 'error', file: '_fleet/tasks/t.md', line, message: expect.stringContaining(fix) },
  ]);
  expect(() => fleet.get('task', 't')).toThrow(`_fleet/tasks/t.md:${line}`);
  expect(fleet.all('task')).toHaveLength(4);
});

const PLAN = note('permission_mode: plan');
test.each([
  ['unreadable YAML', note('permission_mode: plan\ntags: [a'), {}],
  ['an unclosed fence', '---\npermission_mode: plan\n', {}],
  ['an empty config', '', {}],
  ['no fences', 'permission_mode: plan\n', {}],
  ['a key below the fences', note('model: opus', 'permission_mode: plan'), {}],
  ['an unknown mode', note('permission_mode: readonlyish'), {}],
  ['a misspelt key', note('permision_mode: plan'), {}],
  ['a misspelt key in a block', note('wiki_keeper:\n  scope_rot: Wiki'), {}],
  ['a budget below 0', note('daily_budget_usd: -5'), {}],
  ['an unknown adapter', note('adapter: gemini'), {}],
  ['Pi', note('adapter: pi'), {}],
  ['a rule that is not one', note('blocked_tools: [rm -rf]'), {}],
  ['broken rules', PLAN, { 'agents/a/permissions.json': '{"deny": ["Bash(rm *)"' }],
  ['empty rules', PLAN, { 'agents/a/permissions.json': '' }],
  ['rules under another key', PLAN, { 'agents/a/permissions.json': '{"permissions": {"deny": ["Bash"]}}' }],
  ['two deny lists', PLAN, { 'agents/a/permissions.json': '{"deny": ["Bash"], "deny": []}' }],
  ['a misnamed file of rules', PLAN, { 'agents/a/permission.json': '{"deny": ["Bash"]}' }],
  ['a working twin', note('tags: [a'), { 'agents/a.md': note('name: a\npermission_mode: bypassPermissions') }],
])('an agent with %s does not run', (_name, config, others) => {
  const fleet = agent(config, others);
  expect(() => fleet.get('agent', 'a')).toThrow(/_fleet\/agents\/a\//);
  expect(fleet.all('agent')).toHaveLength(4);
});

test('a no-break space does not defeat a rule, and keys in a block may be spelt freely', () =>
  expect(
    agent(note('blocked_tools: Bash(git\u00A0push *)\nwiki_keeper:\n  Scope-Root: Wiki')).get('agent', 'a'),
  ).toMatchObject({
    permissions: { deny: ['Bash(git push *)'] },
    wiki_keeper: { scope_root: 'Wiki' },
  }));

test.each([
  ['', 'is empty'],
  [`\`\`\`markdown\n${note('task_id: t\nagent: proofreader')}\`\`\``, 'has no frontmatter'],
])('a task file of %j has one clear error', (text, cause) =>
  expect(errorsOf(withFiles({ 'tasks/t.md': text }))).toMatchObject([
    { message: expect.stringMatching(`${cause}.*egin it with task_id and agent`) },
  ]),
);

test('rules may start with a comment', () => {
  const fleet = agent(PLAN, { 'agents/a/permissions.json': '// mine\n{"deny": ["Bash(curl *)"]}' });
  expect(fleet.get('agent', 'a').permissions.deny).toEqual(['Bash(curl *)']);
});

test('empty settings do not mean no budget', () =>
  expect(withFiles({ 'settings.md': '' }).settingsErrors).toMatchObject([
    { file: '_fleet/settings.md', message: expect.stringContaining('empty') },
  ]));

test('a broken heartbeat stops only the heartbeat', () => {
  const fleet = agent(PLAN, { 'agents/a/HEARTBEAT.md': note('enabled: true\nschedule: sometimes') });
  expect(fleet.get('agent', 'a').heartbeat).toBeUndefined();
  expect(errorsOf(fleet)).toMatchObject([{ file: '_fleet/agents/a/HEARTBEAT.md', line: 3 }]);
});

test('copies left by sync tools are reported and not used', () => {
  const copy = sample.fleet.sources.get('_fleet/tasks/proof-newsletter.md').text;
  const names = [
    'proof-newsletter.sync-conflict-20270102-101010-ABC.md',
    "proof-newsletter (Ann's conflicted copy 2027-01-02).md",
    'proof-newsletter 2.md',
  ];
  const fleet = withFiles(Object.fromEntries(names.map((name) => [`tasks/${name}`, copy])));
  expect(fleet.get('task', 'proof-newsletter').file).toBe('_fleet/tasks/proof-newsletter.md');
  expect(fleet.problems.map((problem) => problem.file)).toEqual(
    expect.arrayContaining(names.map((name) => `_fleet/tasks/${name}`)),
  );
});

test('a rule that the sandbox would defeat is pointed out', () => {
  const rules = { 'agents/a/permissions.json': '{"allow": [\n"Bash(curl *)",\n"Bash(git commit *)"]}' };
  const advice = (config) =>
    agent(config, rules).problems.filter((problem) => problem.file.endsWith('a/permissions.json'));
  expect(advice(PLAN)).toMatchObject([
    { line: 2, message: expect.stringContaining('network: true') },
    { line: 3, message: expect.stringContaining('writable_paths') },
  ]);
  expect(advice(note('network: yes\nwritable_paths: .git'))).toEqual([]);
});

test('files on disk: SKILL.md, names in any script, and text that is not UTF-8', async () => {
  const { work } = await testWorld();
  cpSync(SAMPLE, work, { recursive: true });
  writeFiles(join(work, '_fleet'), {
    'skills/pdf/SKILL.md': note(
      'description: Use for PDFs: forms, tables\nallowed-tools: Read\nmetadata:\n  version: 1.0',
    ),
    'agents/Cafe\u0301 助手/Agent.md': note('name: Cafe\u0301 助手\nskills: PDF'),
    'tasks/wide.md': Buffer.from(`\uFEFF${note('task_id: wide')}`, 'utf16le'),
  });
  const { fleet } = new Vault(work);
  expect(fleet.get('agent', 'caf\u00e9 助手').skills).toEqual(['pdf']);
  expect(fleet.get('skill', 'pdf').description).toBe('Use for PDFs: forms, tables');
  expect(errorsOf(fleet)).toMatchObject([
    { file: '_fleet/tasks/wide.md', message: expect.stringContaining('Save it as UTF-8') },
  ]);
});

test.each([
  ['claude-code', 'haiku', 'opus', 'sonnet', { model: 'haiku', source: 'task' }],
  ['claude-code', undefined, 'opus', 'sonnet', { model: 'opus', source: 'agent' }],
  ['claude-code', 'gpt-5.5', undefined, 'sonnet', { model: 'sonnet', source: 'settings' }],
  ['claude-code', 'default', 'opus', 'sonnet', { source: 'cli-default' }],
  ['codex', undefined, undefined, 'sonnet', { source: 'cli-default' }],
  ['codex', undefined, 'qwen3:32b', 'gpt-5.5', { model: 'qwen3:32b', source: 'agent' }],
])('on %s, the models %s, %s and %s resolve to %j', (adapter, ofTask, ofAgent, default_model, expected) => {
  expect(
    chooseModel({ task: { model: ofTask }, agent: { adapter, model: ofAgent } }, { default_model }, adapter),
  ).toEqual(expected);
});

test('the first layer with a cap decides, and 0 removes it', () => {
  expect(
    chooseCaps(
      { task: { max_budget_usd: 0 }, agent: { max_budget_usd: 1, max_turns: 5 } },
      { max_turns: 9, max_tokens: 7 },
    ),
  ).toEqual({ turns: 5, tokens: 7 });
});
