/** What went wrong, in a form that a program can branch on. */
export type ErrorCode =
  /** The CLI is not installed, or not where we looked. */
  | 'not_found'
  /** The CLI is too old for the protocol we speak. */
  | 'outdated'
  /** The CLI has no login, or the provider refused it. */
  | 'auth'
  /** The account is out of quota; see `resetsAt`. */
  | 'usage_limit'
  /** One of your own limits was reached; see `limit`. */
  | 'budget'
  /** The deadline passed, or the CLI fell silent. */
  | 'timeout'
  /** The CLI exited or broke its protocol; see `stderr`. */
  | 'crash'
  /** The provider failed; see `transient`. */
  | 'provider'
  /** The CLI has no session with the id to resume. */
  | 'session_not_found'
  /** The answer is missing, too large, or does not fit the schema. */
  | 'output'
  /** The permission gate or the sandbox could not be shown to be in force. Nothing ran without it. */
  | 'gate'
  /** The options cannot be honoured. */
  | 'config';

export interface ErrorDetails {
  /** The user's next step. */
  fix?: string;
  /** When a usage limit lifts, if the provider said. */
  resetsAt?: Date;
  limit?: 'turns' | 'tokens' | 'usd';
  /** The end of the CLI's error output. */
  stderr?: string;
  /** True when the same request may well succeed later. */
  transient?: boolean;
  cause?: unknown;
}

export class AgentError extends Error {
  override readonly name = 'AgentError';
  readonly code: ErrorCode;
  readonly fix?: string;
  readonly resetsAt?: Date;
  readonly limit?: ErrorDetails['limit'];
  readonly stderr?: string;
  readonly transient: boolean;

  constructor(code: ErrorCode, message: string, details: ErrorDetails = {}) {
    super(message, { cause: details.cause });
    this.code = code;
    this.fix = details.fix;
    this.resetsAt = details.resetsAt;
    this.limit = details.limit;
    this.stderr = details.stderr;
    this.transient = details.transient ?? false;
  }

  toJSON(): Pick<AgentError, 'code' | 'message' | 'fix' | 'resetsAt' | 'limit' | 'transient'> {
    const { code, message, fix, resetsAt, limit, transient } = this;
    return { code, message, fix, resetsAt, limit, transient };
  }
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

export const asAgentError = (error: unknown): AgentError =>
  error instanceof AgentError ? error : new AgentError('crash', messageOf(error), { cause: error });
