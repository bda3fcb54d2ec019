import { explain } from '../../platform/errors.ts';
import { redactKnown } from '../../platform/redact.ts';
import { AgentError } from '../../sdk/index.ts';

type Fields = ReturnType<AgentError['toJSON']> & { stderr?: string };

/** Names that no tool's input has. */
const [DATE, ERROR] = ['flotilla:date', 'flotilla:error'] as const;

/** JSON that keeps dates and errors, and leaves out the sender's secrets. */
export function encode(value: unknown, secrets: string[]): string {
  return JSON.stringify(value, function (this: Record<string, unknown>, key, plain: unknown) {
    const original = this[key];
    if (original instanceof Date) return { [DATE]: original.getTime() };
    if (original instanceof AgentError) return { [ERROR]: { ...original.toJSON(), stderr: original.stderr } };
    if (original instanceof Error) return { [ERROR]: { code: 'config', message: explain(original) } };
    return typeof plain === 'string' ? redactKnown(plain, secrets) : plain;
  });
}

export function decode(text: string): unknown {
  return JSON.parse(text, (_key, value: { [DATE]?: number; [ERROR]?: Fields } | null) => {
    const [date, error] = [value?.[DATE], value?.[ERROR]];
    return error ? new AgentError(error.code, error.message, error) : date === undefined ? value : new Date(date);
  });
}
