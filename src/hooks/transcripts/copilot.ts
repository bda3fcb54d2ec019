import type { ToolCall } from '../../sdk/index.ts';
import { textOf, toolCall } from '../tools.ts';
import type { Step } from './step.ts';

interface Row {
  type: string;
  id: string;
  /** Set on a subagent's rows, which share the session's file. */
  agentId?: string;
  data?: {
    content?: string;
    source?: string;
    toolCallId?: string;
    toolName?: string;
    arguments?: unknown;
    success?: boolean;
    shellExecution?: { exitCode?: number };
    result?: unknown;
    error?: { message?: string; code?: string };
  };
}

export function copilotReader() {
  const calls = new Map<string | undefined, ToolCall>();
  return ({ type, id, agentId, data }: Row): Step[] => {
    if (!data) return [];
    const text = textOf(data.content);
    if (type === 'user.message')
      return textOf(data.source).startsWith('skill') ? [] : [{ id, role: agentId ? 'task' : 'user', text }];
    if (type === 'assistant.message') return [{ id, role: 'assistant', text }];
    if (type === 'tool.execution_start') calls.set(data.toolCallId, toolCall(textOf(data.toolName), data.arguments));
    const call = type === 'tool.execution_complete' && calls.get(data.toolCallId);
    if (!call) return [];
    const failed = data.success === false || Boolean(data.shellExecution?.exitCode);
    const refused = data.error?.code === 'rejected';
    return [{ id, role: 'tool', call, text: textOf(data.error ?? data.result), failed, refused }];
  };
}
