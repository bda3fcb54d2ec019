import type { Secrets } from '../platform/secrets.ts';
import { coalesced } from './coalesce.ts';
import type { Workspace } from './database/workspace.ts';
import { URL_SECRET } from './secret.ts';

/** Something that works on the workspace which a secret names. Another process may change or remove that secret. */
export class Following<User extends { close(): Promise<void> }> {
  current?: User;
  private url?: string;
  private closed = false;

  /** Nothing, if no URL is set. */
  readonly get = coalesced(async () => {
    const url = this.closed ? undefined : await this.secrets.get(URL_SECRET);
    if (url === this.url) return this.current;
    const before = this.current;
    this.current = this.url = undefined;
    await before?.close();
    if (url) this.current = await this.open(new (await import('./database/workspace.ts')).Workspace(url));
    this.url = url;
    return this.current;
  });

  constructor(
    private readonly secrets: Secrets,
    private readonly open: (workspace: Workspace) => Promise<User>,
  ) {}

  get isSet(): boolean {
    return this.secrets.has(URL_SECRET);
  }

  async close(): Promise<void> {
    this.closed = true;
    await this.get();
  }
}
