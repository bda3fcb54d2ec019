import { wholeNumber, type Shell } from '../command.ts';
import { note, printJson, say, table, when } from '../output.ts';

export function channelsCommands(shell: Shell): void {
  const channels = shell.program
    .command('channels')
    .description('Slack, Telegram and Discord: status, pairing, outbox');

  channels
    .command('status', { isDefault: true })
    .description('show which are connected; exits with 1 if one needs you')
    .action(() =>
      shell.withEngine(async (engine) => {
        const all = await engine.call('channels.status');
        shell.print(all, () => {
          if (all.length === 0)
            return say(
              'There are no channels. Add one on the Channels page of `flotilla serve`, or with `flotilla new channel`.',
            );
          table(all, {
            name: (row) => row.name,
            type: (row) => row.type,
            status: (row) => row.status,
            received: (row) => row.received,
            sent: (row) => row.sent,
            waiting: (row) => row.waiting,
            undelivered: (row) => row.undelivered,
            bot: (row) => row.bot,
          });
          for (const { name, detail } of all) if (detail) note(`${name}: ${detail}`);
        });
        if (all.some(({ status }) => status === 'needs-auth' || status === 'error')) process.exitCode = 1;
      }),
    );

  channels
    .command('test <channel> [target]')
    .description('send a test message to a chat, or to the first allowed user')
    // The id of a Telegram group starts with a minus.
    .allowUnknownOption()
    .action((channel: string, target?: string) =>
      shell.withEngine(async (engine) =>
        shell.print(await engine.call('channels.test', { channel, target }), ({ chat }) => say(`Sent to ${chat}.`)),
      ),
    );

  channels
    .command('reconnect <channel>')
    .description('connect it again now')
    .action((channel: string) =>
      shell.withEngine(async (engine) =>
        shell.print(await engine.call('channels.reconnect', { channel }), () => say('Connecting.')),
      ),
    );

  channels
    .command('manifest')
    .description('print the manifest for a Slack app')
    .option('--name <name>', "the app's name", 'Flotilla')
    .action(async ({ name }: { name: string }) => {
      const { slackManifest } = await import('../../channels/slack-manifest.ts');
      shell.print(slackManifest(name), printJson);
    });

  channels
    .command('pairing')
    .description('show the strangers who have been given a code')
    .action(() =>
      shell.withEngine(async (engine) =>
        shell.print(await engine.call('channels.pairing'), (waiting) => {
          if (waiting.length === 0) return say('No one is waiting. Send the bot a direct message to get a code.');
          table(waiting, {
            code: (row) => row.code,
            channel: (row) => row.channel,
            user: (row) => row.user,
            expires: (row) => when(row.expires),
            name: (row) => row.name,
          });
          note('Anyone can choose any name. Accept only a code that its owner has told you.');
        }),
      ),
    );

  for (const [action, about, done] of [
    ['accept', 'add the user with this code to allowed_users', 'can now use'],
    ['reject', 'withdraw a code', 'stays out of'],
  ] as const)
    channels
      .command(`${action} <code>`)
      .description(about)
      .action((code: string) =>
        shell.withEngine(async (engine) =>
          shell.print(await engine.call(`channels.${action}`, { code }), ({ user, channel }) =>
            say(`${user} ${done} ${channel}.`),
          ),
        ),
      );

  channels
    .command('inbox [channel]')
    .description('show the latest messages, and what became of them')
    .option('--limit <n>', 'how many', wholeNumber(1, 10_000), 20)
    .action((channel: string | undefined, { limit }: { limit: number }) =>
      shell.withEngine(async (engine) =>
        shell.print(await engine.call('channels.inbox', { channel, limit }), (messages) => {
          if (messages.length === 0) return say('Nothing has been received.');
          table(messages, {
            sent: (row) => when(row.at),
            channel: (row) => row.channel,
            user: (row) => row.user,
            status: (row) => row.status,
            message: (row) => [row.preview, row.error].filter(Boolean).join(' – '),
          });
        }),
      ),
    );

  channels
    .command('outbox [channel]')
    .description('show what has not been delivered')
    .option('--all', 'and what has')
    .option('--limit <n>', 'how many', wholeNumber(1, 10_000), 50)
    .action((channel: string | undefined, { all, limit }: { all?: boolean; limit: number }) =>
      shell.withEngine(async (engine) =>
        shell.print(await engine.call('channels.outbox', { channel, unsent: !all, limit }), (deliveries) => {
          if (deliveries.length === 0) return say(all ? 'Nothing has been sent.' : 'Nothing is undelivered.');
          table(deliveries, {
            id: (row) => row.id,
            created: (row) => when(row.created),
            channel: (row) => row.channel,
            chat: (row) => row.chat,
            kind: (row) => row.kind,
            status: (row) => row.status,
            detail: (row) => row.error ?? row.preview,
          });
        }),
      ),
    );

  for (const [action, about, done] of [
    ['retry', 'send a failed, uncertain or expired delivery again', 'It is back in the outbox.'],
    ['discard', 'drop a delivery that has not been sent', 'Discarded.'],
  ] as const)
    channels
      .command(action)
      .argument('<id>', 'from `channels outbox`', wholeNumber(1))
      .description(about)
      .action((id: number) =>
        shell.withEngine(async (engine) =>
          shell.print(await engine.call(`channels.${action}`, { id }), () => say(done)),
        ),
      );
}
