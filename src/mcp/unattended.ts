import {
  ClientCredentialsProvider,
  CrossAppAccessProvider,
  PrivateKeyJwtProvider,
  requestJwtAuthorizationGrant,
  type OAuthClientProvider,
} from '@modelcontextprotocol/client';
import { createPrivateKey } from 'node:crypto';
import { KEYS, type Credentials } from './credentials.ts';
import { authFetch } from './grant.ts';

/** The library's discovery refuses a provider whose metadata leaves out what only a browser sign-in needs. */
async function tokenEndpointOf(issuer: string): Promise<string> {
  const response = await authFetch(`${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`);
  const { token_endpoint } = (await response.json().catch(() => ({}))) as { token_endpoint?: unknown };
  if (typeof token_endpoint !== 'string') throw new Error(`${issuer} does not say where it gives out tokens`);
  return token_endpoint;
}

/** How a server that needs no person proves who it is: by a client secret, a private key, or an ID token. */
export async function unattendedProvider(credentials: Credentials, scope?: string): Promise<OAuthClientProvider> {
  const { client_id: clientId = '', grant, idp_issuer, idp_client_id = clientId } = credentials.server.oauth ?? {};
  const settings = { clientId, scope, logger: {} };
  const privateKey = grant === 'cross_app' ? undefined : await credentials.get(KEYS.privateKey);
  if (privateKey) {
    const algorithm = createPrivateKey(privateKey).asymmetricKeyType === 'ec' ? 'ES256' : 'RS256';
    return new PrivateKeyJwtProvider({ ...settings, privateKey, algorithm });
  }
  const clientSecret = (await credentials.get(KEYS.clientSecret)) ?? '';
  if (grant !== 'cross_app') return new ClientCredentialsProvider({ ...settings, clientSecret });
  if (!idp_issuer) throw new Error('oauth.idp_issuer is not set');
  return new CrossAppAccessProvider({
    ...settings,
    clientSecret,
    fetchFn: authFetch,
    async assertion({ authorizationServerUrl, resourceUrl }) {
      const { jwtAuthGrant } = await requestJwtAuthorizationGrant({
        tokenEndpoint: await tokenEndpointOf(idp_issuer),
        audience: authorizationServerUrl,
        resource: resourceUrl,
        idToken: (await credentials.get(KEYS.idToken)) ?? '',
        clientId: idp_client_id,
        scope,
        fetchFn: authFetch,
      });
      return jwtAuthGrant;
    },
  });
}
