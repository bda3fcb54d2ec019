import type { ToolCall } from '../../sdk/index.ts';
import { textOf, toolCall } from '../tools.ts';
import type { Step } from './step.ts';

type Block =
  | { type: 'text'; text: string }
  | { type: 'tool_use'; id: string; name: string; input: unknown }
  | { type: 'tool_result'; tool_use_id: string; content: unknown; is_error?: boolean };

interface Row {
  type: string;
  uuid: string;
  isMeta?: boolean;
  isCompactSummary?: boolean;
  isSidechain?: boolean;
  message?: { content?: string | (Block | null)[] };
  attachment?: { type: string; prompt?: unknown };
}

export function claudeReader() {
  const calls = new Map<string, ToolCall>();
  return ({ type, uuid: id, isMeta, isCompactSummary, isSidechain, message, attachment }: Row): Step[] => {
    // What the user types while the agent works, which is often the correction.
    if (attachment?.type === 'queued_command') return [{ id, role: 'user', text: textOf(attachment.prompt) }];
    if ((type !== 'user' && type !== 'assistant') || isMeta || isCompactSummary) return [];
    const role = type === 'user' && isSidechain ? 'task' : type;
    const content = message?.content ?? [];
    if (!Array.isArray(content)) return [{ id, role, text: textOf(content) }];
    return content.flatMap((block): Step[] => {
      if (!block) return [];
      if (block.type === 'text') return [{ id, role, text: textOf(block.text) }];
      if (block.type === 'tool_use') calls.set(block.id, toolCall(textOf(block.name), block.input));
      const call = block.type === 'tool_result' && calls.get(block.tool_use_id);
      if (!call) return [];
      const [text, failed] = [textOf(block.content), block.is_error === true];
      const refused = failed && text.startsWith("The user doesn't want to");
      return [{ id: block.tool_use_id, role: 'tool', call, text, failed, refused }];
    });
  };
}
