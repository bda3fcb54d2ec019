import {
  auth,
  computeScopeUnion,
  extractWWWAuthenticateParams,
  OAuthError,
  refreshAuthorization,
} from '@modelcontextprotocol/client';
import { KEYS, type Credentials } from './credentials.ts';
import { authFetch, loadGrant, saveGrant, tokensOf, withGrantLock, type Grant } from './grant.ts';
import { needsSecret, reasonOf, signedOut, Trouble, type Challenge } from './trouble.ts';
import { unattendedProvider } from './unattended.ts';

type Token = Pick<Grant, 'access_token' | 'renew_at' | 'scope'>;

/** Answers after which the same refresh token will never work. Any other failure may pass. */
const ENDED = new Set<string>(['invalid_grant', 'invalid_client', 'unauthorized_client']);

/** Puts one server's token on each request, and renews it when it is due or is turned away. */
export class Authorizer {
  /** The last refusal. The protocol library does not pass on every error that `fetch` throws. */
  refusal?: Trouble;
  private token?: Token;
  private fixed = false;
  /** A renewal that the keychain would not take. The stored refresh token is spent. */
  private unsaved?: Grant;
  private renewing?: Promise<void>;

  constructor(
    private readonly credentials: Credentials,
    private readonly url: string,
  ) {}

  async load(): Promise<this> {
    const { credentials } = this;
    const { auth } = credentials.server;
    if (auth === 'none') return this;
    if (auth !== 'bearer') this.token = await loadGrant(credentials);
    // A file that places `${TOKEN}` itself has said how it is to be sent.
    const isBearer = auth === 'bearer' || (!auth && !this.token && !credentials.keys.includes(KEYS.token));
    const fixed = isBearer ? await credentials.get(KEYS.token) : undefined;
    if (fixed) [this.token, this.fixed] = [{ access_token: fixed.replace(/^Bearer\s+/i, '') }, true];
    return this;
  }

  readonly fetch = (url: string | URL, init?: RequestInit): Promise<Response> =>
    this.send(url, init).catch((error: unknown) => {
      if (error instanceof Trouble) this.refusal = error;
      throw error;
    });

  /** A process must not leave between receiving a new refresh token and storing it. */
  async settled(): Promise<void> {
    await this.renewing?.catch(() => undefined);
  }

  private async send(url: string | URL, init?: RequestInit): Promise<Response> {
    // A token that could not be renewed early may still be good.
    if ((this.token?.renew_at ?? Infinity) <= this.credentials.host.now()) await this.renew().catch(() => undefined);
    for (let retried = false; ; retried = true) {
      const { token } = this;
      const headers = new Headers(init?.headers);
      if (token) headers.set('authorization', `Bearer ${token.access_token}`);
      const response = await fetch(url, { ...init, headers });
      const challenge = extractWWWAuthenticateParams(response);
      const lacksScope = response.status === 403 && challenge.error === 'insufficient_scope';
      if (response.ok) this.refusal = undefined;
      if (response.status !== 401 && !lacksScope) return response;
      await response.body?.cancel();
      if (lacksScope || retried) throw this.refused(challenge, lacksScope);
      if (token === this.token) await this.renew(challenge);
    }
  }

  private refused(challenge: Challenge, lacksScope = false): Trouble {
    const { credentials } = this;
    const { name, auth, file } = credentials.server;
    const why = lacksScope ? `It needs more access (${challenge.scope ?? 'it does not say which'}).` : undefined;
    if (this.fixed) return needsSecret(why ?? 'It refused its token.', [credentials.nameOf(KEYS.token)]);
    if (auth === 'none' || credentials.unattended)
      return new Trouble('signed_out', `${why ?? 'It refused access.'} Check how it signs in, in ${file}.`, challenge);
    const needed = lacksScope ? computeScopeUnion(this.token?.scope, challenge.scope) : undefined;
    return signedOut(name, why ?? (this.token ? 'Its sign-in has ended.' : 'It is not signed in.'), {
      ...challenge,
      needed,
    });
  }

  /** Requests that need a new token at the same time wait for the same one. */
  private renew(challenge: Challenge = {}): Promise<void> {
    const { auth } = this.credentials.server;
    if (this.fixed || auth === 'none') return Promise.reject(this.refused(challenge));
    const renewal = () =>
      this.credentials.unattended
        ? this.signInAlone(challenge)
        : withGrantLock(this.credentials, () => this.refresh(challenge));
    return (this.renewing ??= renewal().finally(() => (this.renewing = undefined)));
  }

  private async refresh(challenge: Challenge): Promise<void> {
    const { credentials } = this;
    const { now } = credentials.host;
    const grant = this.unsaved ?? (await loadGrant(credentials));
    if (grant && grant.access_token !== this.token?.access_token && (grant.renew_at ?? Infinity) > now())
      return void (this.token = grant);
    if (!grant?.refresh_token) throw this.refused(challenge);
    let tokens;
    try {
      tokens = await refreshAuthorization(grant.issuer, {
        metadata: grant.metadata,
        clientInformation: {
          ...grant.client,
          client_secret: (await credentials.get(KEYS.clientSecret)) ?? grant.client.client_secret,
        },
        refreshToken: grant.refresh_token,
        resource: grant.resource,
        fetchFn: authFetch,
      });
    } catch (error) {
      if (error instanceof OAuthError && ENDED.has(error.code)) throw this.refused(challenge);
      throw new Trouble('down', `Its sign-in could not be renewed: ${reasonOf(error)} Try again later.`);
    }
    const renewed = { ...grant, ...tokensOf(tokens, now()) };
    this.token = this.unsaved = renewed;
    await saveGrant(credentials, renewed).then(() => (this.unsaved = undefined), credentials.host.bus.report);
  }

  /** These tokens are cheap to get again, so they are not stored. */
  private async signInAlone({ scope: asked, resourceMetadataUrl }: Challenge): Promise<void> {
    const { credentials } = this;
    const { file, oauth } = credentials.server;
    const scope = computeScopeUnion(...(oauth?.scopes ?? []), asked);
    try {
      const provider = await unattendedProvider(credentials, scope);
      await auth(provider, { serverUrl: this.url, scope, resourceMetadataUrl, fetchFn: authFetch });
      const tokens = await provider.tokens();
      this.token = tokens && tokensOf(tokens, credentials.host.now());
    } catch (error) {
      const secrets = credentials.proofs.map((key) => credentials.nameOf(key)).join(' and ');
      throw new Trouble(
        'signed_out',
        `It could not sign in: ${reasonOf(error)} Check ${secrets}, and oauth in ${file}.`,
      );
    }
  }
}
