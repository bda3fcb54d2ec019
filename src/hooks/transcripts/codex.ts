import { textOf, toolCall } from '../tools.ts';
import type { Step } from './step.ts';

interface Item {
  type: string;
  id: string;
  status?: string;
  content?: unknown;
  command?: string[];
  aggregated_output?: string;
  changes?: object;
  stderr?: string;
  server?: string;
  tool?: string;
  arguments?: unknown;
  result?: unknown;
  error?: unknown;
}

interface Row {
  type: string;
  timestamp: string;
  payload?: { type?: string; item?: Item; message?: unknown };
}

const OLD_MESSAGES = new Map<unknown, 'user' | 'assistant'>([
  ['user_message', 'user'],
  ['agent_message', 'assistant'],
]);

/** Only completed items: the `response_item` rows repeat them, along with everything that was injected. */
export const codexReader =
  () =>
  ({ type, timestamp, payload }: Row): Step[] => {
    // Older versions wrote messages this way.
    const role = type === 'event_msg' && OLD_MESSAGES.get(payload?.type);
    if (role) return [{ id: timestamp, role, text: textOf(payload?.message) }];
    const item = type === 'event_msg' && payload?.type === 'item_completed' && payload.item;
    if (!item) return [];
    const { id, status } = item;
    const tool = (name: string, input: unknown, output: unknown): Step[] => [
      {
        id,
        role: 'tool',
        call: toolCall(name, input),
        text: textOf(output),
        failed: status === 'failed' || status === 'declined',
        refused: status === 'declined',
      },
    ];
    switch (item.type) {
      case 'UserMessage':
        return [{ id, role: 'user', text: textOf(item.content) }];
      case 'AgentMessage':
        return [{ id, role: 'assistant', text: textOf(item.content) }];
      case 'CommandExecution':
        return tool('Bash', [item.command].flat().at(-1), item.aggregated_output);
      case 'FileChange':
        return tool('Edit', { path: Object.keys(item.changes ?? {}).join(', '), changes: item.changes }, item.stderr);
      case 'McpToolCall':
        return tool(`mcp__${item.server}__${item.tool}`, item.arguments, item.error ?? item.result);
      default:
        return [];
    }
  };
