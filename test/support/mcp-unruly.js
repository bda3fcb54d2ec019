// An MCP server on stdio with the habits that real ones have: chatter on stdout, odd names, children, crashes.
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';

const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));
const answer = (id, value) => send({ id, result: { content: [{ type: 'text', text: JSON.stringify(value) }] } });
const held = [];

function pour(text) {
  const more = () => process.stdout.write(text, more);
  more();
}

const tools = {
  pour: (_id, { text, times }) => pour(text.repeat(times)),
  about: (id) => answer(id, { pid: process.pid, cwd: process.cwd(), args: process.argv.slice(2), env: process.env }),
  reply: (id, result) => send({ id, result }),
  refuse: (id) => send({ id, error: { code: -32602, message: 'Not like that.' } }),
  hold: (id) => held.push(id),
  held: (id) => answer(id, held.length),
  daemon(id) {
    const stubborn = 'process.on("SIGTERM", () => {}); setInterval(() => {}, 1000); console.log()';
    const child = spawn(process.execPath, ['-e', stubborn], { detached: true, stdio: ['ignore', 'pipe', 'ignore'] });
    child.stdout.once('data', () => answer(id, child.pid));
  },
  crash() {
    console.error(`Error: the key ${process.env.API_KEY} was refused\n    at main (server.js:1:1)`);
    process.exit(1);
  },
};
const names = [
  ...Object.keys(tools),
  'files.read',
  'get-user',
  'get_user',
  'intricate',
  `delete_${'every_'.repeat(12)}record`,
];

const intricate = {
  $schema: 'https://json-schema.org/draft/2020-12/schema',
  type: 'object',
  anyOf: [{ required: ['tree'] }, { properties: { extra: { type: 'string' } } }],
  $defs: { node: { type: 'object', properties: { next: { $ref: '#/$defs/node' } } } },
  properties: {
    tree: { $ref: '#/$defs/node' },
    maybe: { type: ['string', 'null'] },
    nothing: { type: 'null' },
    either: { oneOf: [{ const: 1 }, { enum: ['a', null] }] },
    pair: { type: 'array', items: [{ type: 'string' }, { type: 'integer' }] },
    list: { type: 'array' },
    anything: {},
    whatever: true,
    old: { type: 'number', minimum: 0, exclusiveMinimum: true },
    sloppy: { type: 'any', required: true },
  },
};
const listed = names.map((name) => ({ name, inputSchema: name === 'intricate' ? intricate : { type: 'object' } }));

let bottomless = { type: 'string' };
for (let depth = 0; depth < 300; depth++) bottomless = { type: 'object', properties: { next: bottomless } };
listed.push({ name: 'bottomless', inputSchema: bottomless });

const { HABIT } = process.env;
let page = 0;
const listings = {
  wordy: () => ({
    tools: [...listed, { name: 'essay', description: 'word '.repeat(500_000), inputSchema: { type: 'object' } }],
  }),
  endless: () => ({ tools: [{ name: `tool${page}`, inputSchema: { type: 'object' } }], nextCursor: String(++page) }),
  senseless: () => ({ tools: 7 }),
};

console.log('Starting up...');
if (HABIT === 'babbling') pour('y\n'.repeat(30_000));
for await (const line of createInterface(process.stdin)) {
  const { id, method, params } = JSON.parse(line);
  const serverInfo = { name: 'unruly', version: '1' };
  if (method === 'initialize' && HABIT !== 'babbling')
    send({ id, result: { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo } });
  if (method === 'tools/list') send({ id, result: listings[HABIT]?.() ?? { tools: listed } });
  if (method === 'tools/call') (tools[params.name] ?? (() => answer(id, params.name)))(id, params.arguments);
}
