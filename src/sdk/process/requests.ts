import type { CliProcess } from './cli-process.ts';

/** The CLI understood a request and said no. */
export class Refusal extends Error {}

/** Pairs requests to a CLI with its replies. */
export class Requests {
  private readonly open = new Map<string, PromiseWithResolvers<unknown>>();
  private serial = 0;

  constructor(private readonly process: CliProcess) {}

  /** Replies are taken on trust: the contract tests hold the real CLIs to these shapes. */
  send<Reply>(frame: (id: string) => object): Promise<Reply> {
    const id = String(++this.serial);
    const reply = Promise.withResolvers<unknown>();
    this.open.set(id, reply);
    this.process.write(frame(id));
    return this.process.whileAlive(reply.promise) as Promise<Reply>;
  }

  settle(id: string, reply: unknown, error?: string): void {
    if (error === undefined) this.open.get(id)?.resolve(reply);
    else this.open.get(id)?.reject(new Refusal(error));
    this.open.delete(id);
  }
}
