import { createInterface } from 'node:readline';
import type { Output } from '../../api/client.ts';
import { Fault } from '../../platform/errors.ts';
import { textOrStdin, type Shell } from '../command.ts';
import { canPrompt, type Connection } from '../connect.ts';
import { Conversation } from './conversation.ts';
import { interact } from './interactive.ts';
import { findThread, showPage } from './show.ts';

export interface ChatOptions {
  conversation?: string;
  continue?: boolean;
  thread?: string;
  attach?: string[];
}

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
const SHOWN_ON_RETURN = 6;

/** `flotilla chat`: one turn for a text, one for each line of a pipe, or else a prompt. */
export async function talk(shell: Shell, engine: Connection, typed: string, words: string[], options: ChatOptions) {
  // This also checks the agent, and gives the spelling that its events carry.
  const { item } = await engine.call('item.get', { kind: 'agent', name: typed });
  const agent = item && 'name' in item ? item.name : typed;
  const conversation = options.continue
    ? (await engine.call('chat.list', { agent }))[0]?.conversation
    : options.conversation;
  const target = { agent, conversation, thread: await findThread(engine, { agent, conversation }, options.thread) };
  const chat = new Conversation(engine, target, shell.json);
  chat.attached = options.attach ?? [];
  const unsubscribe = await chat.listen();
  try {
    if (words.length > 0) return await takeTurns(shell, chat, [await textOrStdin(words.join(' '))]);
    if (!canPrompt()) return await takeTurns(shell, chat, pipedLines());
    if (shell.json) throw new Fault('usage', 'With --json, give the message.');
    if (conversation)
      showPage(agent, await engine.call('chat.get', { ...target, conversation, limit: SHOWN_ON_RETURN }));
    await interact(engine, chat);
  } finally {
    unsubscribe();
  }
}

async function* pipedLines() {
  for await (const line of createInterface({ input: process.stdin, crlfDelay: Infinity })) if (line.trim()) yield line;
}

/** It ends at the first turn that does not complete. A signal stops the turn. */
async function takeTurns(shell: Shell, chat: Conversation, texts: string[] | AsyncIterable<string>): Promise<void> {
  let outcome: Output<'chat.wait'> | undefined;
  const stop = () => void chat.stop().catch(() => undefined);
  for await (const text of texts) {
    const wait = await chat.send(text);
    for (const signal of SIGNALS) process.once(signal, stop);
    outcome = await wait().finally(() => SIGNALS.forEach((signal) => process.off(signal, stop)));
    if (!shell.json) chat.showOutcome(outcome);
    if (outcome.status !== 'completed') break;
  }
  if (!outcome) throw new Fault('usage', 'There is no message. Give one, or run this in a terminal.');
  const { result, status, error } = outcome;
  shell.print({ ...chat.target, result, status, error }, () => undefined);
  if (status !== 'completed') process.exitCode = 1;
}
