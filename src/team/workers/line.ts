import { decode, encode } from './wire.ts';

type Message = { method: string; input: unknown; id?: number } | { answers: number; output?: unknown; error?: Error };
type Methods<T> = Record<keyof T, (input: never) => unknown>;

/** What the switchboard needs of a line. */
export interface Endpoint {
  /** Encoded messages that have not left yet. */
  readonly outbox: string[];
  receive(frame: string): void;
  /** The other side is gone. */
  cut(reason: string): void;
}

/** Calls in both directions between an engine and one session on a worker. Each arrives once, and in order. */
export class Line<Own extends Methods<Own>, Theirs extends Methods<Theirs>> implements Endpoint {
  readonly outbox: string[] = [];
  private readonly calls = new Map<number, PromiseWithResolvers<unknown>>();
  private serial = 0;
  private failure?: Error;

  constructor(
    private readonly own: Own,
    private readonly owner: { secrets(): string[]; flush(): void; onCut(reason: string): Error },
  ) {}

  call<Name extends keyof Theirs & string>(method: Name, ...[input]: Parameters<Theirs[Name]>) {
    const answer = Promise.withResolvers<unknown>();
    if (this.failure) answer.reject(this.failure);
    else this.calls.set(++this.serial, answer);
    this.post({ method, input, id: this.serial });
    return answer.promise as Promise<Awaited<ReturnType<Theirs[Name]>>>;
  }

  /** A call that has no answer. */
  tell<Name extends keyof Theirs & string>(method: Name, ...[input]: Parameters<Theirs[Name]>): void {
    this.post({ method, input });
  }

  receive(frame: string): void {
    for (const message of decode(frame) as Message[]) {
      if (this.failure) return;
      if ('method' in message) void this.serve(message);
      else {
        const call = this.calls.get(message.answers);
        this.calls.delete(message.answers);
        if (message.error) call?.reject(message.error);
        else call?.resolve(message.output);
      }
    }
  }

  cut(reason: string): void {
    if (this.failure) return;
    this.failure = this.owner.onCut(reason);
    for (const call of this.calls.values()) call.reject(this.failure);
  }

  private async serve({ method, input, id }: Extract<Message, { method: string }>): Promise<void> {
    try {
      if (!Object.hasOwn(this.own, method)) throw new Error(`There is no method ${method}.`);
      const output = await this.own[method as keyof Own](input as never);
      if (id !== undefined) this.post({ answers: id, output });
    } catch (error) {
      if (id !== undefined)
        this.post({ answers: id, error: error instanceof Error ? error : new Error(String(error)) });
    }
  }

  private post(message: Message): void {
    if (this.failure) return;
    this.outbox.push(encode(message, this.owner.secrets()));
    this.owner.flush();
  }
}
