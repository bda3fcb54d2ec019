import { rmSync } from 'node:fs';
import type { HookEvent } from '../events.ts';
import { post } from '../inbox.ts';
import { readSettings } from '../settings.ts';
import { drainsInBackground, startUpkeep } from './background.ts';
import { sessionFile, type Hook, type Reply } from './hook.ts';
import { applyPolicy } from './policy.ts';
import { recalling } from './recall.ts';
import { nextTask, watchPermission, watchPrompt, watchResult, watchTask } from './watch.ts';

/** Only a pointer: the transcript is read later, by the drain. */
function queue(hook: Hook, transcript: string | undefined, ended: boolean): undefined {
  if (!transcript) return;
  const { env, harness, session, cwd } = hook;
  const subagent = transcript === hook.agentTranscript;
  post(env, 'queue', transcript, {
    transcript,
    harness,
    session,
    cwd,
    subagent,
    ended,
    background: drainsInBackground(hook),
  });
}

/** What each hook does. */
export const ACTIONS: Record<HookEvent, (hook: Hook) => Promise<Reply | void> | Reply | void> = {
  SessionStart: (hook) => recalling(hook, ({ atStart }) => atStart(hook)),
  async UserPromptSubmit(hook) {
    if (!hook.agent) await watchPrompt(hook);
    return recalling(hook, ({ forPrompt }) => forPrompt(hook, hook.prompt));
  },
  async PreToolUse(hook) {
    const reply = await applyPolicy(hook);
    if (hook.call.name === 'Agent' && !reply.decision) watchTask(hook);
    return reply;
  },
  async PermissionRequest(hook) {
    const reply = await applyPolicy(hook);
    // Copilot fires this before it knows whether to ask, and notifies when it does.
    if (!reply.decision) watchPermission(hook, hook.harness !== 'copilot');
    return reply;
  },
  PostToolUse: watchResult,
  PostToolUseFailure: watchResult,
  Notification(hook) {
    if (hook.notification === 'permission_prompt') watchPermission(hook, true);
  },
  PreCompact: (hook) => queue(hook, hook.transcript, false),
  PostCompact(hook) {
    if (readSettings(hook.env).repeat_after_compaction) rmSync(sessionFile(hook, 'shown'), { force: true });
  },
  SubagentStart: (hook) => recalling(hook, ({ forPrompt }) => forPrompt(hook, nextTask(hook))),
  SubagentStop: (hook) => queue(hook, hook.agentTranscript, true),
  Stop: (hook) => queue(hook, hook.transcript, false),
  async SessionEnd(hook) {
    queue(hook, hook.transcript, true);
    if (drainsInBackground(hook)) await startUpkeep(hook, { drain: true });
  },
};
