import type { FleetEvent } from '../platform/bus.ts';
import type { procedures } from './procedures/index.ts';

/** A value as it arrives after a trip through JSON. */
export type Json<T> = T extends { toJSON(): infer Plain }
  ? Json<Plain>
  : T extends object
    ? { [Key in keyof T]: Json<T[Key]> }
    : T;

type Procedures = typeof procedures;
export type Name = keyof Procedures;
export type Input<N extends Name> = NonNullable<Procedures[N]['input']>;
export type Output<N extends Name> = Json<Awaited<ReturnType<Procedures[N]['call']>>>;
export type ApiEvent = Json<FleetEvent>;

/** The engine, as the CLI, the dashboard and the plugin see it. */
export interface Client {
  call<N extends Name>(name: N, input?: Input<N>): Promise<Output<N>>;
  /** Resolves once it is listening, to the function that stops it. `onEnd` is called if the stream ends by itself. */
  subscribe(listener: (event: ApiEvent) => void, onEnd?: () => void): Promise<() => void>;
}

/** The engine's refusal. The code `offline` means that it could not be reached. */
export class ApiError extends Error {
  override readonly name = 'ApiError';

  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

export const MAX_REQUEST_BYTES = 32 * 1024 * 1024;
export const TOO_LARGE = `A request may be at most ${MAX_REQUEST_BYTES / 1024 / 1024} MB.`;

export interface HttpRequest {
  method: 'GET' | 'POST';
  headers: Record<string, string>;
  body?: string;
  signal?: AbortSignal;
}

/** `fetch` in a page, `node:http` in the CLI: Node's `fetch` is slow to load, and gives up on a long run. */
export type Transport = (url: string, request: HttpRequest) => Promise<{ status: number; body: AsyncIterable<string> }>;

export function httpClient(url: string, token: string, transport: Transport): Client {
  const offline = () => new ApiError('offline', 'The engine is not answering.');

  async function textOf(body: AsyncIterable<string>): Promise<string> {
    let text = '';
    try {
      for await (const chunk of body) text += chunk;
    } catch {
      throw offline();
    }
    return text;
  }

  async function send(path: string, request: Omit<HttpRequest, 'headers'>): Promise<AsyncIterable<string>> {
    // The engine would hang up before all of it was sent, and its reason would be lost.
    if (
      request.body &&
      request.body.length * 3 > MAX_REQUEST_BYTES &&
      new Blob([request.body]).size > MAX_REQUEST_BYTES
    )
      throw new ApiError('too_large', TOO_LARGE);
    const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
    const { status, body } = await transport(`${url}/api/${path}`, { ...request, headers }).catch(() =>
      Promise.reject(offline()),
    );
    if (status === 200) return body;
    const text = await textOf(body);
    const { error } = (text.startsWith('{"error":') ? JSON.parse(text) : {}) as {
      error?: { code: string; message: string };
    };
    throw error ? new ApiError(error.code, error.message) : offline();
  }

  return {
    call: async <N extends Name>(name: N, input?: Input<N>) =>
      JSON.parse(await textOf(await send(name, { method: 'POST', body: JSON.stringify(input ?? {}) }))) as Output<N>,

    async subscribe(listener, onEnd) {
      const abort = new AbortController();
      const body = await send('events', { method: 'GET', signal: abort.signal });
      const read = async () => {
        let partial = '';
        for await (const chunk of body) {
          const lines = (partial + chunk).split('\n');
          partial = lines.pop() ?? '';
          for (const line of lines) if (line.startsWith('data: ')) listener(JSON.parse(line.slice(6)) as ApiEvent);
        }
      };
      const ended = () => abort.signal.aborted || onEnd?.();
      read().then(ended, ended);
      return () => abort.abort();
    },
  };
}
