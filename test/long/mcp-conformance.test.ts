import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { startEngine, writeFleet } from '../support/fleet.ts';
import { testWorld } from '../support/harness.ts';
import { serverFile, signIn } from '../support/mcp-remote.ts';
import { PROJECT } from '../support/world.ts';

/** All of the suite's `auth/` scenarios. */
const SCENARIOS = [
  ...['metadata-default', 'metadata-var1', 'metadata-var2', 'metadata-var3', 'basic-cimd', 'pre-registration'],
  ...['scope-from-www-authenticate', 'scope-from-scopes-supported', 'scope-omitted-when-undefined'],
  ...[
    'scope-step-up',
    'scope-retry-limit',
    'resource-mismatch',
    'offline-access-scope',
    'offline-access-not-supported',
  ],
  ...['token-endpoint-auth-basic', 'token-endpoint-auth-post', 'token-endpoint-auth-none'],
  ...['2025-03-26-oauth-metadata-backcompat', '2025-03-26-oauth-endpoint-fallback'],
  ...['client-credentials-basic', 'client-credentials-jwt', 'cross-app-access-complete-flow'],
];

/** What a user would do: register the server, use a tool, and sign in when told to, though not for ever. */
async function play(world, scenario, { url, context }) {
  const oauth = {
    client_id: scenario === 'basic-cimd' ? 'https://conformance-test.local/client-metadata.json' : context.client_id,
    grant: scenario.startsWith('client-credentials') ? 'client_credentials' : context.idp_issuer && 'cross_app',
    idp_issuer: context.idp_issuer,
    idp_client_id: context.idp_client_id,
  };
  writeFleet(world, serverFile('suite', { url, oauth: JSON.parse(JSON.stringify(oauth)) }));
  const env = {
    FLOTILLA_SECRET_MCP_SUITE_CLIENT_SECRET: context.client_secret,
    FLOTILLA_SECRET_MCP_SUITE_PRIVATE_KEY: context.private_key_pem,
    FLOTILLA_SECRET_MCP_SUITE_ID_TOKEN: context.idp_id_token,
  };
  const { engine, call, close } = await startEngine(world, { env });
  try {
    for (let signIns = 0; ; signIns++) {
      try {
        const [tool] = await call('mcp.tools', { name: 'suite' });
        return await engine.mcp.servers.call(engine.vault.fleet.get('mcp', 'suite'), tool.name, {});
      } catch (error) {
        if (signIns === 2 || !error.message.includes('flotilla mcp login')) throw error;
        await signIn(call, 'suite');
      }
    }
  } finally {
    await close();
  }
}

test.for(SCENARIOS)('the official conformance suite: auth/%s', async (scenario) => {
  const world = await testWorld();
  const player = createServer(async (request, response) => {
    await play(world, scenario, await json(request)).then(
      () => response.end(),
      (error) => response.writeHead(500).end(error.message),
    );
  });
  await once(player.listen(0, '127.0.0.1'), 'listening');
  world.defer(() => player.close());
  const command = `node test/support/conformance-client.js http://127.0.0.1:${player.address().port}`;
  const args = ['client', '--scenario', `auth/${scenario}`, '--command', command, '--timeout', '100000'];
  const { error, output } = await new Promise((resolve) =>
    execFile(
      process.execPath,
      [join(PROJECT, 'node_modules/@modelcontextprotocol/conformance/dist/index.js'), ...args],
      { cwd: PROJECT, env: world.env },
      (error, ...streams) => resolve({ error, output: streams.join('\n') }),
    ),
  );
  expect(output).toMatch(/Passed: ([1-9]\d*)\/\1, 0 failed, 0 warnings/);
  expect(error).toBeNull();
});
