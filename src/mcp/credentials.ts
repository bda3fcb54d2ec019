import { redactKnown } from '../platform/redact.ts';
import { knownSecrets, rememberSecret, secretName, Secrets } from '../platform/secrets.ts';
import type { Env } from '../platform/state.ts';
import type { McpServerEntry } from '../vault/schemas/mcp-server.ts';
import type { Host } from './host.ts';
import { needsSecret, type Trouble } from './trouble.ts';

export const PLACEHOLDER = /\$\{([A-Za-z]\w{0,99})\}/g;

/** The keys under which a server keeps its sign-in. */
export const KEYS = {
  token: 'TOKEN',
  oauth: 'OAUTH',
  clientSecret: 'CLIENT_SECRET',
  privateKey: 'PRIVATE_KEY',
  idToken: 'ID_TOKEN',
};

/** The name of one server's secret. Two servers may each want an `API_KEY`. */
export const ownSecret = (server: string, key: string): string => secretName(`MCP_${server}_${key}`);

/** One server's secrets. */
export class Credentials {
  readonly secrets: Secrets;

  constructor(
    readonly host: Host,
    readonly server: McpServerEntry,
  ) {
    this.secrets = new Secrets(host);
  }

  /** The secrets that its file asks for by name. */
  get keys(): string[] {
    const { url = '', env, headers, env_secret_keys } = this.server;
    const texts = [url, ...Object.values(env), ...Object.values(headers)];
    const named = texts.flatMap((text) => [...text.matchAll(PLACEHOLDER)].flatMap((match) => match[1] ?? []));
    return [...new Set([...env_secret_keys, ...named])];
  }

  /** The secrets that it signs in with, if it does so without a person. */
  get proofs(): string[] {
    const grant = this.server.oauth?.grant;
    if (grant === 'cross_app') return [KEYS.clientSecret, KEYS.idToken];
    return grant === 'client_credentials' ? [this.has(KEYS.privateKey) ? KEYS.privateKey : KEYS.clientSecret] : [];
  }

  get unattended(): boolean {
    return this.proofs.length > 0;
  }

  nameOf(key: string): string {
    return ownSecret(this.server.name, key);
  }

  has(key: string): boolean {
    return this.secrets.has(this.nameOf(key));
  }

  get(key: string): Promise<string | undefined> {
    return this.secrets.get(this.nameOf(key));
  }

  /** The secrets that it needs and whether each is there, without opening the keychain. */
  wanted(): { name: string; set: boolean }[] {
    const named = this.keys.map((key) => ({
      name: this.nameOf(key),
      set: this.has(key) || this.secrets.has(key) || Boolean(this.inherited(key)),
    }));
    const own = (key: string) => ({ name: this.nameOf(key), set: this.has(key) });
    return [...named, ...(this.server.auth === 'bearer' ? [own(KEYS.token)] : []), ...this.proofs.map(own)];
  }

  lacking(): Trouble | undefined {
    const missing = this.wanted().flatMap(({ name, set }) => (set ? [] : [name]));
    return missing.length > 0 ? needsSecret('A secret is missing.', missing) : undefined;
  }

  /** Its address, variables and headers with the secrets filled in. */
  async resolve() {
    const { url = '', env, headers, env_secret_keys } = this.server;
    const lacking = this.lacking();
    if (lacking) throw lacking;
    const values = new Map<string, string>();
    for (const key of this.keys) {
      const value = (await this.get(key)) ?? (await this.secrets.get(key)) ?? this.inherited(key);
      if (!value) throw needsSecret('A secret is no longer in the keychain.', [this.nameOf(key)]);
      rememberSecret(value);
      values.set(key, value);
    }
    const fill = (text: string) => text.replace(PLACEHOLDER, (_all, key: string) => values.get(key) ?? '');
    const filled = (map: Record<string, string>) =>
      Object.fromEntries(Object.entries(map).map(([key, text]) => [key, fill(text)]));
    return {
      url: fill(url),
      headers: filled(headers),
      env: { ...filled(env), ...Object.fromEntries(env_secret_keys.map((key) => [key, values.get(key) ?? ''])) },
    };
  }

  /** Only variables listed in `env_secret_keys` are kept from agents' shells, so only those may hold a secret. */
  private inherited(key: string): string | undefined {
    return this.server.env_secret_keys.includes(key) ? this.host.env[key] : undefined;
  }
}

/** Some servers repeat their keys in errors, or print their environment. Nothing else of the text is changed. */
export function withoutSecrets(text: string, env: Env): string {
  const spellings = (secret: string) => [secret, JSON.stringify(secret).slice(1, -1), encodeURIComponent(secret)];
  return redactKnown(text, knownSecrets(env).flatMap(spellings));
}
