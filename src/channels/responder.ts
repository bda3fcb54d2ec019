import { join } from 'node:path';
import type { Chat } from '../chat/index.ts';
import type { Outcome, Target } from '../chat/types.ts';
import { explain } from '../platform/errors.ts';
import { clipped } from '../platform/text.ts';
import { iso, MINUTE } from '../platform/time.ts';
import type { Runtime } from '../runs/index.ts';
import { prompt } from '../runs/prompts.ts';
import { taskRequest } from '../runs/request.ts';
import { slug } from '../vault/names.ts';
import type { Channel } from '../vault/schemas/channel.ts';
import { admits, agentsOf, switchIn } from './access.ts';
import type { Incoming } from './adapter.ts';
import { fetchAttachments } from './attachments.ts';
import { bind, channelFile, readBindings } from './bindings.ts';
import { commandIn, type CommandName } from './command-list.ts';
import { agentMenu, help, taskMenu, taskNamed, type Reply } from './commands.ts';
import { closed, fenced, literal } from './format/compose.ts';
import type { Inbox, Queued } from './inbox.ts';
import type { Link } from './link.ts';
import type { Outbox, Parcel } from './outbox.ts';
import { Progress, toolName } from './progress.ts';
import type { Results } from './results.ts';
import type { Sender } from './sender.ts';
import { Workers } from './workers.ts';

export interface Parts {
  core: Runtime;
  chat: Chat;
  inbox: Inbox;
  outbox: Outbox;
  results: Results;
}

interface Turn {
  entry: Queued;
  target: Target;
  progress: Progress;
  /** Why it was stopped, if it was. */
  stopped?: string;
}

/** The agent is told when a message was sent if it is older than this. */
const LATE_MS = 10 * MINUTE;
const MAX_CONTEXT_CHARS = 50_000;
export const STOPPED = 'Stopped.';

/** Answers one channel's queued messages: each conversation in order, one at a time. */
export class Responder {
  /** By conversation. */
  readonly turns = new Map<string, Turn>();
  private readonly workers: Workers;

  constructor(
    private readonly parts: Parts,
    private readonly link: Link,
  ) {
    const { core, inbox } = parts;
    this.workers = new Workers((lane) => {
      const { sender } = link;
      const channel = core.vault.fleet.find('channel', link.name);
      const entry = sender && inbox.queued(link.name, lane, 1)[0];
      if (!sender || !channel || !entry) return undefined;
      // Each turn is a process, so a backlog is worked through a few conversations at a time.
      const working = [...this.turns.values()].filter(({ progress }) => !progress.paused).length;
      const isFull = working >= core.vault.fleet.settings.max_concurrent_channel_sessions;
      return isFull && !commandIn(entry.message.text) ? undefined : this.respond(channel, entry, sender);
    }, core.bus.report);
  }

  wake(): void {
    if (this.link.sender) for (const lane of this.parts.inbox.lanes(this.link.name)) this.workers.wake(lane);
  }

  idle(): Promise<void> {
    return this.workers.idle();
  }

  stop(turn: Turn, why: string): void {
    turn.stopped ??= why;
    this.parts.chat.stop(turn.target).catch(this.parts.core.bus.report);
  }

  /** The conversation with the agent that it was last switched to, or else with `agent`. */
  targetOf(channel: Channel, lane: string, { conversation, user }: Incoming, agent?: string): Target {
    const { vault } = this.parts.core;
    const bindings = readBindings(vault, channel.name);
    const exposed = agentsOf(vault.fleet, channel).map(({ name }) => name);
    const keys = [lane, conversation, conversation.replace(/:thread:.*/, `:user:${user}`)];
    const choices = [agent, ...keys.map((key) => bindings[key])];
    const name = choices.find((choice) => choice && exposed.includes(choice)) ?? channel.default_agent;
    const stem = slug(`${lane}:${name}`, 160);
    return {
      agent: name,
      conversation: `${slug(channel.name)}-${stem}`,
      file: channelFile(vault, channel.name, 'sessions', `${stem}.json`),
    };
  }

  /** The message is done with and its reply is owed, or neither. */
  private finish(entry: Queued, reply: Reply | undefined, outcome: { error?: string; run?: string } = {}): void {
    const { core, inbox, outbox } = this.parts;
    const { channel, message, draft } = entry;
    core.db.transaction(() => {
      inbox.finish(entry, outcome);
      if (reply) outbox.add({ channel, place: message.place, kind: 'reply', replaces: draft, ...reply });
    });
  }

  private async respond(channel: Channel, entry: Queued, sender: Sender): Promise<void> {
    const { text, user } = entry.message;
    if (!admits(channel, user)) return this.finish(entry, undefined, { error: 'The sender is no longer admitted.' });
    const command = commandIn(text);
    try {
      await (command ? this.obey(channel, entry, command) : this.converse(channel, entry, sender));
    } catch (cause) {
      const error = sender.masked(explain(cause));
      this.finish(entry, { markdown: `⚠️ ${literal(error)}` }, { error });
    }
  }

  private async obey(channel: Channel, entry: Queued, command: { name: CommandName; argument: string }): Promise<void> {
    const { core, chat, results } = this.parts;
    const { fleet } = core.vault;
    const target = this.targetOf(channel, entry.lane, entry.message);
    if (command.name === 'agents') return this.finish(entry, agentMenu(fleet, channel, target.agent));
    if (command.name === 'new') {
      await chat.delete(target);
      return this.finish(entry, { markdown: `A fresh start with **${literal(target.agent)}**.` });
    }
    if (command.name !== 'run') return this.finish(entry, help(channel));
    if (!command.argument) return this.finish(entry, taskMenu(fleet, channel));
    const task = taskNamed(fleet, channel, command.argument);
    await core.recover();
    core.db.transaction(() => {
      const run = core.runner.submit({ ...taskRequest(task), trigger: 'manual' });
      results.expect(run, { channel: channel.name, place: entry.message.place });
      this.finish(entry, { markdown: `Started **${literal(task.task_id)}**. The result will come here.` });
    });
  }

  private async converse(channel: Channel, entry: Queued, sender: Sender): Promise<void> {
    const { core, chat, inbox, outbox } = this.parts;
    const { lane, message } = entry;
    const agents = agentsOf(core.vault.fleet, channel);
    const switched = switchIn(message.text, agents);
    const text = switched?.rest ?? message.text;
    const delivered = message.replyTo ? outbox.resultWith(channel.name, message.replyTo) : undefined;
    // Every message in the thread under a result replies to it, and the agent needs to be told only once.
    const result =
      message.threaded && delivered?.about && inbox.hasDiscussed(entry, delivered.about) ? undefined : delivered;
    const target = this.targetOf(channel, lane, message, switched?.agent.name ?? result?.agent ?? undefined);
    if (switched || (result && message.threaded)) bind(core.vault, channel.name, lane, target.agent);
    if (!text && !message.quote && message.files.length === 0)
      return this.finish(
        entry,
        switched ? { markdown: `You are talking to **${literal(target.agent)}**.` } : help(channel),
      );

    const secrets = core.turns.secrets(core.vault.fleet.get('agent', target.agent));
    const turn: Turn = {
      entry,
      target,
      progress: new Progress({ link: this.link, inbox, outbox, secrets }, entry, channel.stream),
    };
    this.turns.set(lane, turn);
    let outcome: Outcome | undefined;
    try {
      const { images, paths } = await fetchAttachments(core.vault, sender, entry);
      if (!turn.stopped) {
        // The key makes this safe to repeat after a crash: the turn is never run twice.
        const { done } = await chat.send(target, {
          ...{ images, key: message.id, source: 'channel', queue: true, onEvent: turn.progress.onEvent },
          text: [text, ...paths.map((path) => `[Attached: ${path}]`)].filter(Boolean).join('\n') || '(No text.)',
          instructions: prompt('channel', { platform: channel.type, context: channel.channel_context ?? '' }).trim(),
          opening: this.opening(channel, message, result),
        });
        if (turn.stopped) await chat.stop(target);
        outcome = await done;
      }
    } finally {
      await turn.progress.end();
      this.turns.delete(lane);
    }
    const error = outcome?.status === 'completed' ? undefined : (turn.stopped ?? outcome?.error ?? STOPPED);
    const footer = [agents.length > 1 && target.agent, [...new Set(outcome?.tools.map(toolName))].join(', ')]
      .filter(Boolean)
      .join(' · ');
    const markdown = [
      closed(outcome?.result.trim() || (error ? '' : 'Done.')),
      error && `${error === STOPPED ? '' : '⚠️ '}${literal(error)}`,
      footer && `*${literal(footer)}*`,
    ];
    this.finish(entry, { markdown: markdown.filter(Boolean).join('\n\n') }, { error, run: result?.about ?? undefined });
  }

  /** What the agent needs to know that is not in the text. */
  private opening(channel: Channel, message: Incoming, result?: Parcel): string | undefined {
    const { core } = this.parts;
    const { at, quote, direct, user, userName = user } = message;
    const notes = [
      result &&
        prompt('channel-result', {
          log: join(core.vault.root, result.log ?? ''),
          when: iso(result.created),
          result: clipped(result.markdown, MAX_CONTEXT_CHARS),
        }),
      quote && prompt('channel-quote', { quote: fenced(quote) }),
      !direct && !channel.per_user_sessions && `The next message is from ${JSON.stringify(userName)}.`,
      core.now() - at > LATE_MS && `The next message was sent at ${iso(at)}, and it is now ${iso(core.now())}.`,
    ];
    return notes.filter(Boolean).join('\n\n') || undefined;
  }
}
