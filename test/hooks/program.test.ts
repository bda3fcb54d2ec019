import { once } from 'node:events';
import { readFileSync, statSync, truncateSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { listErrors } from '../../src/hooks/errors.ts';
import { waiting } from '../../src/hooks/inbox.ts';
import { readRules } from '../../src/hooks/rules.ts';
import { changeSetting } from '../../src/hooks/settings.ts';
import { Catalog } from '../../src/learnings/catalog.ts';
import { learningsRoot, learningsState } from '../../src/learnings/place.ts';
import { warmFile } from '../../src/learnings/warm-client.ts';
import { filesIn, flotilla, flotillaJson } from '../support/cli.ts';
import { PROJECT, writeFiles } from '../support/world.ts';
import {
  appendRows,
  bash,
  contextOf,
  fire,
  hooksWorld,
  installedCommand,
  noteFile,
  notesIn,
  run,
  said,
  settled,
} from './support.ts';

/** Stands where a running engine would, and answers nothing. */
async function stalledEngine(world) {
  const engine = { asked: 0 };
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    engine.asked++;
    world.defer(() => socket.destroy());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  world.defer(() => void server.close());
  const address = { port: server.address().port, token: 'token', pid: process.pid };
  writeFiles('/', { [warmFile(new Catalog(world.env))]: JSON.stringify(address) });
  return engine;
}

describe('recall', () => {
  async function withNotes() {
    const world = await hooksWorld('claude', 'copilot');
    writeFiles(world.home, {
      ...noteFile('cents', 'Keep invoice amounts in cents', 'Floats drift.'),
      ...noteFile('other', 'Invoice amounts are in euros', 'Another shop.', 'project: elsewhere\n'),
      '.learnings/slots/focus.md': 'Ship the importer.',
    });
    expect(contextOf(await fire(world, 'SessionStart', { session_id: 's0' }))).toContain('Ship the importer.');
    await settled(world);
    return world;
  }
  const prompt = 'sum the invoice amounts';
  const ask = async (world, payload) => contextOf(await fire(world, 'UserPromptSubmit', { prompt, ...payload }));

  test('gives a relevant note once in a session, as it now stands', async () => {
    const world = await withNotes();
    expect(await ask(world, { prompt: 'what is the weather like in Lisbon?' })).toBe('');
    const first = await ask(world);
    expect(first).toContain('[cents] Keep invoice amounts in cents: Floats drift.');
    expect(first).not.toContain('euros');
    await fire(world, 'PostCompact');
    expect(await ask(world)).toBe('');
    changeSetting(world.env, 'repeat_after_compaction', 'true');
    await fire(world, 'PostCompact');
    expect(await ask(world)).toBe(first);

    writeFiles(world.home, noteFile('cents', 'Keep invoice amounts in cents', 'Edited by hand.'));
    expect(await ask(world, { session_id: 's2' })).not.toContain('Floats drift');
    await settled(world);
    const reply = await fire(world, 'UserPromptSubmit', { prompt }, { harness: 'copilot' });
    expect(reply).toEqual({ additionalContext: expect.stringContaining('Edited by hand.') });
    expect(listErrors(world.env)).toEqual([]);
    const { recall } = (await flotillaJson(world, ['hooks', 'status', 'claude'])).value;
    expect(recall.most_shown).toEqual([{ id: 'cents', count: recall.injections }]);
  });

  test('finds the question after a long paste, and mends a damaged index', async () => {
    const world = await withNotes();
    expect(await ask(world, { prompt: `${'. '.repeat(10_000)}${prompt}` })).toContain('Floats drift');
    writeFiles(learningsState(world.env, learningsRoot(world.env)), { 'index.db': 'garbage '.repeat(1000) });
    await ask(world, { session_id: 's2' });
    await settled(world);
    expect(await ask(world, { session_id: 's3' })).toContain('Floats drift');
  });

  test('answers the same from its compiled form, and by keywords when the engine has stalled', async () => {
    const world = await withNotes();
    const first = await ask(world);
    expect(statSync(join(world.env.FLOTILLA_HOME, 'compiled/hook-UserPromptSubmit')).size).toBeGreaterThan(10_000);
    const engine = await stalledEngine(world);
    expect(await ask(world, { session_id: 's2' })).toBe(first);
    await expect.poll(() => engine.asked).toBe(1);
  });

  test("starts a session with the project's sure notes, and does not repeat them", async () => {
    const world = await hooksWorld('claude');
    writeFiles(
      world.home,
      noteFile('cents', 'Keep invoice amounts in cents', 'Floats drift.', 'project: work\nconfidence: high\n'),
    );
    await flotilla(world, ['recall', 'invoice']);
    expect(contextOf(await fire(world, 'SessionStart'))).toContain('Floats drift');
    expect(await ask(world)).toBe('');
  });

  test('a subject that two sessions find nothing on is a gap, until it has a note', async () => {
    const world = await hooksWorld('claude');
    const gaps = async () => (await flotillaJson(world, ['hooks', 'gaps'])).value;
    await ask(world, { prompt: 'How do I rotate the staging certificates?' });
    await ask(world, { prompt: 'draw some round logos' });
    await ask(world, { prompt: 'please rotate staging certificates', session_id: 's2' });
    expect(await gaps()).toEqual([
      { subject: 'please rotate staging certificates', project: expect.stringMatching(/^work\b/), sessions: 2 },
    ]);
    writeFiles(world.home, noteFile('certs', 'Rotate staging certificates with make certs', 'It reloads the proxy.'));
    expect(await gaps()).toEqual([]);
  });

  test('gives each subagent the notes for its own task', async () => {
    const world = await withNotes();
    await ask(world);
    for (const task of ['draw a logo', prompt])
      await fire(world, 'PreToolUse', { tool_name: 'Agent', tool_input: { prompt: task } });
    expect(await fire(world, 'SubagentStart', { agent_id: 'a' })).toBeUndefined();
    expect(contextOf(await fire(world, 'SubagentStart', { agent_id: 'b' }))).toContain('Floats drift');
  });
});

describe('signals become notes with no model', () => {
  async function notesAfter(world, steps, options) {
    for (const [event, payload] of steps) await fire(world, event, payload, options);
    await settled(world);
    expect(world.model.requests).toEqual([]);
    return notesIn(world);
  }

  test('a correction after a failure, without its secrets', async () => {
    const world = await hooksWorld('claude');
    const [key, token] = ['hunter2hunter2', `ghp_${'a1B2'.repeat(9)}`];
    const notes = await notesAfter(world, [
      ['PostToolUseFailure', bash(`API_KEY=${key} npm run seed`, { error: `Unsupported URL Type ${token}` })],
      ['UserPromptSubmit', { prompt: 'no, use pnpm seed instead <private>says Marguerite</private>' }],
      ['UserPromptSubmit', { prompt: 'no, use yarn instead' }],
    ]);
    expect(notes).toEqual([expect.stringMatching(/use pnpm seed instead[^]*project: work\b.*\nconfidence: low/)]);
    const kept = Object.values(filesIn(world.home)).join();
    for (const hidden of [key, token, 'Marguerite']) expect(kept).not.toContain(hidden);
  });

  test('tests that turn green, with what changed; not flaky ones', async () => {
    const world = await hooksWorld('codex');
    const tests = (tool_response) => ['PostToolUse', bash('npx vitest run', { tool_response })];
    const patch = { tool_name: 'apply_patch', tool_input: { command: '*** Update File: src/clock.ts' } };
    const [red, green] = [tests('Tests  1 failed | 3 passed'), tests('Tests  4 passed')];
    const notes = await notesAfter(world, [red, green, red, ['PostToolUse', patch], green, green], {
      harness: 'codex',
    });
    expect(notes).toEqual([expect.stringMatching(/src\/clock\.ts[^]*confidence: high/)]);
  });

  test('a loop that the user breaks, and a standing answer to a permission', async () => {
    const world = await hooksWorld('claude');
    const poll = ['PostToolUse', bash('curl localhost:3000', { tool_response: { stdout: 'starting' } })];
    const notes = await notesAfter(world, [
      ...[poll, poll, poll, ['UserPromptSubmit', { prompt: 'use make wait-ready' }]],
      ...[poll, ['UserPromptSubmit', { prompt: 'never mind, carry on' }]],
      ...[
        ['PermissionRequest', bash('terraform apply')],
        ['UserPromptSubmit', { prompt: 'Never, that is for CI' }],
      ],
    ]);
    expect(notes).toEqual([
      expect.stringContaining('was repeated to no effect'),
      expect.stringMatching(/terraform apply[^]*that is for CI[^]*confidence: high/),
    ]);
  });
});

describe('policy', () => {
  const rules = [
    { decision: 'deny', rule: 'Bash(git push --force *)', message: 'Use --force-with-lease.' },
    { decision: 'deny', rule: 'Edit(**/*.lock)' },
    { decision: 'deny', rule: 'Bash(make *)', project: 'elsewhere' },
    { decision: 'allow', rule: 'Bash(npm test *)' },
  ];
  const reflects = [
    { tool: 'Bash', pattern: 'DROP TABLE', decision: 'Deny', message: 'Write a migration.' },
    { tool: 'bash', pattern: 'cargo check', decision: 'allow' },
    ...[1, 2, 3, 4].map((n) => ({ scope: 'pretooluse', tool: 'Bash', pattern: 'docker', context: `Hint ${n}.` })),
  ];
  async function withRules() {
    const world = await hooksWorld('claude', 'copilot');
    const lines = (list) => list.map((rule) => JSON.stringify(rule)).join('\r\n');
    writeFiles(world.home, {
      'state/hooks/policy-rules.jsonl': lines(rules),
      '.reflect/policy-rules.jsonl': `\uFEFF${lines(reflects)}`,
    });
    return world;
  }

  test('denies and hints before a tool', async () => {
    const world = await withRules();
    const before = async (call) => (await fire(world, 'PreToolUse', call))?.hookSpecificOutput;
    expect(await before(bash(`cd x && sh -c 'git -C . "push" --force origin'`))).toMatchObject({
      permissionDecision: 'deny',
      permissionDecisionReason: expect.stringContaining('--force-with-lease'),
    });
    for (const call of [
      bash('psql -c "drop table a"'),
      { tool_name: 'apply_patch', tool_input: { command: '*** Update File: a/Cargo.lock' } },
    ])
      expect((await before(call)).permissionDecision).toBe('deny');
    for (const command of ['echo "git push --force"', 'make all', 'npm test'])
      expect(await before(bash(command))).toBeUndefined();
    expect((await before(bash('docker ps'))).additionalContext.match(/Hint/g)).toHaveLength(3);
    const copilot = { toolName: 'bash', toolArgs: '{"command":"git push --force"}' };
    expect(await fire(world, 'PreToolUse', copilot, { harness: 'copilot' })).toMatchObject({
      permissionDecision: 'deny',
    });
  });

  test('allows a request only if the rule covers all of it', async () => {
    const world = await withRules();
    const request = async (command) =>
      (await fire(world, 'PermissionRequest', bash(command)))?.hookSpecificOutput.decision;
    for (const command of ['npm test', 'cargo check --all'])
      expect(await request(command)).toEqual({ behavior: 'allow' });
    for (const command of ['npm test; touch x', 'cargo check && touch x', 'touch x # cargo check', 'cargo check > x'])
      expect(await request(command)).toBeUndefined();
  });

  test("an allow in reflect's form is never read more widely than it is written", async () => {
    const world = await hooksWorld('claude');
    const allows = [
      { tool: 'Bash', pattern: 'make', scope: 'pretooluse' },
      { tool: 'Bash', pattern: 'make', confidence: 'LOW' },
      { tool: 'Bash', pattern: ['cargo'] },
      { tool: 'Bash', pattern: 'ninja', scope: 'PermissionRequest', confidence: 'HIGH' },
      { tool: 'Edit', pattern: 'src/' },
      { tool: 'apply_patch', pattern: 'docs/' },
    ];
    const lines = allows.map((rule) => JSON.stringify({ decision: 'allow', ...rule }));
    writeFiles(world.home, { '.reflect/policy-rules.jsonl': lines.join('\n') });
    const file = (tool_name) => ({ tool_name, tool_input: { file_path: 'src/a.ts' } });
    const patch = (...paths) => ({
      tool_name: 'apply_patch',
      tool_input: { command: paths.map((path) => `*** Update File: ${path}`).join('\n') },
    });
    const request = async (call) => (await fire(world, 'PermissionRequest', call))?.hookSpecificOutput.decision;
    for (const call of [bash('ninja all'), file('Edit'), patch('docs/a.md')])
      expect(await request(call)).toEqual({ behavior: 'allow' });
    for (const call of [bash('make all'), file('Write'), patch('docs/a.md', 'deploy.sh')])
      expect(await request(call)).toBeUndefined();
    expect(readRules(world.env).problems).toEqual(
      ['scope', 'confidence', 'pattern'].map((key) => expect.stringContaining(`"${key}"`)),
    );
  });

  test('a rule holds whatever the case of its keys and the ends of its lines', async () => {
    const world = await hooksWorld();
    const lines = [
      '{"Decision":"Deny","Pattern":"rm","Message":"No"}',
      '{"decision":false,"tool":"Bash","message":"No"}',
    ];
    writeFiles(world.home, { 'state/hooks/policy-rules.jsonl': lines.join('\r') });
    expect(readRules(world.env)).toMatchObject({
      rules: [{ decision: 'deny', pattern: 'rm' }],
      problems: [expect.stringContaining('"decision" must be')],
    });
  });

  test('a bad line is named, and the rest still hold', async () => {
    const world = await hooksWorld('claude');
    writeFiles(world.home, {
      'state/hooks/policy-rules.jsonl': '# Mine\n{"decision":"deny","rule":"Bash("}\nnonsense',
    });
    expect((await flotilla(world, ['hooks', 'rules', 'add', 'hint', 'Bash(rm *)'])).code).toBe(2);
    await flotilla(world, ['hooks', 'rules', 'add', 'deny', 'Bash(rm *)']);
    const { code, value } = await flotillaJson(world, ['hooks', 'rules']);
    expect([code, value.rules.length]).toEqual([1, 1]);
    expect(value.problems.sort()).toEqual([expect.stringContaining('jsonl:2'), expect.stringContaining('jsonl:3')]);
    expect((await fire(world, 'PreToolUse', bash('rm x'))).hookSpecificOutput.permissionDecision).toBe('deny');
  });
});

describe('the program', () => {
  test("does nothing inside Flotilla's own runs, or when switched off", async () => {
    const world = await hooksWorld('claude');
    for (const env of [{ FLOTILLA_PROCESS: 'x' }, { FLOTILLA_HOOKS: 'off' }])
      await fire(world, 'Stop', { transcript_path: '/t' }, { env });
    expect(waiting(world.env, 'queue')).toEqual([]);
    await fire(world, 'Stop', { transcript_path: '/t' });
    expect(waiting(world.env, 'queue')).toHaveLength(1);
  });

  test.each(['down', 'stalled'])('queues a pointer to a 50 MB transcript unread, with the engine %s', async (state) => {
    const world = await hooksWorld('claude');
    const engine = state === 'stalled' ? await stalledEngine(world) : { asked: 0 };
    const transcript_path = join(world.root, 'session.jsonl');
    const [touched, spy] = [join(world.root, 'touched'), join(world.root, 'spy.cjs')];
    appendRows(transcript_path, said('No, never use npm here. Always use pnpm.'));
    truncateSync(transcript_path, 50_000_000);
    // Notes every file that is opened or read whole, and every program or connection that is started.
    writeFiles(world.root, {
      'spy.cjs': `const fs = require('fs'), log = fs.openSync(${JSON.stringify(touched)}, 'a');
        for (const module of [fs, fs.promises, require('child_process'), require('net').Socket.prototype])
          for (const name of Object.keys(module).filter((name) => /^(open|readFile|spawn|exec|fork|connect)(File)?(Sync)?$/.test(name))) {
            const real = module[name];
            module[name] = function (...args) {
              fs.writeSync(log, name + ' ' + args[0] + '\\n');
              return real.apply(this, args);
            };
          }`,
    });
    for (const event of ['Stop', 'PreCompact', 'SessionEnd']) {
      expect(await fire(world, event, { transcript_path }, { env: { NODE_OPTIONS: `-r "${spy}"` } })).toBeUndefined();
      const queued = waiting(world.env, 'queue');
      expect(queued).toMatchObject([{ item: { transcript: transcript_path, ended: event === 'SessionEnd' } }]);
      queued[0].done();
    }
    expect(readFileSync(touched, 'utf8')).toContain('install.json');
    expect(readFileSync(touched, 'utf8')).not.toMatch(/session\.jsonl|^(spawn|exec|fork|connect)/m);
    expect([engine.asked, world.model.requests, listErrors(world.env)]).toEqual([0, [], []]);
  });

  test('acts once on each event when both routes fire', async () => {
    const world = await hooksWorld('claude');
    writeFiles(world.home, { 'state/hooks/policy-rules.jsonl': '{"tool":"Bash","message":"A hint."}' });
    const plugin = [join(PROJECT, 'plugins/flotilla/hook.cjs'), 'claude', 'PreToolUse', 'plugin'];
    const input = JSON.stringify({ session_id: 's1', cwd: world.work, ...bash('ls') });
    for (let round = 0; round < 3; round++) {
      const replies = await Promise.all([
        fire(world, 'PreToolUse', bash('ls')),
        run(world, 'node', plugin, { input }).then(({ stdout }) => stdout),
      ]);
      expect(replies.filter(Boolean)).toHaveLength(1);
    }
  });

  test("under a project's older Node, hands over to the one that installed it, or says what it needs", async () => {
    const world = await hooksWorld('claude');
    writeFiles(world.home, { 'state/hooks/policy-rules.jsonl': '{"tool":"Bash","message":"A hint."}' });
    const pretence = 'Object.defineProperty(process.versions, "node", { value: "20.0.0" }); process.execPath = "/old";';
    writeFiles(world.root, { 'old.cjs': pretence });
    const input = JSON.stringify({ session_id: 's1', cwd: world.work, ...bash('ls') });
    const old = (...args) => run(world, 'node', ['-r', join(world.root, 'old.cjs'), ...args], { input });
    const plugin = (event) => old(join(PROJECT, 'plugins/flotilla/hook.cjs'), 'claude', event, 'plugin');
    expect(await plugin('PreToolUse')).toMatchObject({ code: 0, stdout: expect.stringContaining('A hint.') });
    writeFiles(world.home, { '.claude/flotilla/install.json': '{}' });
    expect(await plugin('SessionStart')).toMatchObject({ code: 0, stdout: expect.stringContaining('need Node 26') });
    expect(await old(join(PROJECT, 'dist/flotilla.js'), 'list')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('needs Node 26 or later, and /old is 20.0.0'),
    });
  });

  test('exits 0 on its own faults, which `errors` then shows', async () => {
    const world = await hooksWorld('claude');
    const raw = (event, options) => run(world, '/bin/sh', ['-c', installedCommand(world, 'claude', event)], options);
    const quiet = { code: 0, stdout: '', stderr: '' };
    const stalled = Promise.all([
      raw('Stop', { leaveOpen: true }),
      raw('PreToolUse', { leaveOpen: true }),
      raw('PostToolUseFailure', { input: '{"error":', leaveOpen: true }),
    ]);
    for (const input of ['', '[1', 'null']) expect(await raw('PostToolUse', { input })).toEqual(quiet);
    await fire(world, 'PostToolUse', bash('cat big', { tool_response: '}\n'.repeat(500_000) }), { leaveOpen: true });
    expect(await stalled).toEqual([quiet, quiet, quiet]);
    const { value } = await flotillaJson(world, ['hooks', 'errors', '--clear']);
    for (const event of ['Stop', 'PreToolUse', 'PostToolUseFailure'])
      expect(value).toContainEqual(
        expect.objectContaining({ source: `claude ${event}`, message: 'The hook ran out of time.' }),
      );
    expect(value).toHaveLength(4);
    expect(value).toContainEqual(expect.objectContaining({ source: 'claude PostToolUse', count: 3 }));
    expect(listErrors(world.env)).toEqual([]);
  });

  test('loads no costly module for a tool call', () => {
    const bundle = readFileSync(join(PROJECT, 'dist/hook.cjs'), 'utf8');
    expect(bundle).not.toMatch(/node:crypto|sqlite|secretlint/);
    expect(bundle.length).toBeLessThan(30_000);
  });
});
