import { isGranted, isOffered, plain, serverKey, Trouble, type Offer, type Servers } from '../mcp/index.ts';
import { explain } from '../platform/errors.ts';
import { localDay } from '../platform/time.ts';
import { parseRule, type AgentEvent, type Tool } from '../sdk/index.ts';
import { matchesTool } from '../sdk/permissions/rules.ts';
import type { Agent } from '../vault/schemas/agent.ts';
import type { Extension, TurnContext } from './context.ts';
import type { Runtime } from './index.ts';
import { prompt } from './prompts.ts';

const MAX_INSTRUCTIONS_CHARS = 2000;

type Granted = { name: string } & ({ offer: Offer } | { error: string });

/** The gate knows a shortened tool only by its new name, where a rule for its real name would not hold. */
function escapesRules({ permissions }: Agent, server: string, { name, rule }: Offer['tools'][number]): boolean {
  const real = `mcp__${serverKey(server)}__${name}`;
  if (plain(real) === plain(rule)) return false;
  return [...permissions.deny, ...permissions.ask].map(parseRule).some((written) => {
    const covers = (tool: string) => matchesTool({ ...written, tool: plain(written.tool) }, plain(tool));
    return covers(real) && !covers(rule);
  });
}

/** Gives each turn the tools of the servers granted to its agent. The CLIs never see a server, or its secrets. */
export function serversExtension({ vault, notices, now }: Runtime, servers: Servers): Extension {
  /** From a turn's section to its tools, so that each server is asked once. */
  const asked = new WeakMap<TurnContext, Promise<Granted[]>>();
  /** Failures in mid-turn, on their way to its events. */
  const failures = new WeakMap<TurnContext, AgentEvent[]>();

  function reported(name: string, error: unknown): string {
    // Only a person can end these, and an unattended run would otherwise go on without the server unnoticed.
    if (error instanceof Trouble && (error.status === 'signed_out' || error.status === 'needs_secret'))
      notices.post(`mcp:${name}:${localDay(now())}`, `The MCP server ${name} cannot be used. ${error.message}`);
    return explain(error);
  }

  function ask({ agent }: TurnContext): Promise<Granted[]> {
    const { fleet } = vault;
    const granted = [...fleet.entries.mcp.values()].filter(
      ({ name, item }) => isGranted(agent, name) && item?.enabled !== false,
    );
    return Promise.all(
      granted.map(async ({ name }) => {
        try {
          return { name, offer: await servers.offer(fleet.get('mcp', name)) };
        } catch (error) {
          return { name, error: reported(name, error) };
        }
      }),
    );
  }

  function relay(
    context: TurnContext,
    name: string,
    { key, description, inputSchema, ...tool }: Offer['tools'][number],
  ): Tool {
    return {
      server: serverKey(name),
      name: key,
      description,
      inputSchema,
      async run(input, { signal }) {
        // A chat can outlast its grant.
        const server = vault.fleet.find('mcp', name);
        const agent = vault.fleet.entries.agent.get(context.agent.name)?.item ?? context.agent;
        if (!server?.enabled || !isGranted(agent, name) || !isOffered(server, tool.name))
          throw new Error(`${tool.name} of ${name} is no longer available to you.`);
        const { isError, ...answer } = await servers.call(server, tool.name, input, signal).catch((cause: unknown) => {
          if (!(cause instanceof Trouble)) throw cause;
          const error = reported(name, cause);
          failures.getOrInsert(context, []).push({ type: 'mcp_error', server: name, error });
          throw new Error(`The MCP server ${name} failed. ${error}`);
        });
        if (isError) throw new Error(answer.text);
        return answer;
      },
    };
  }

  return {
    async section(context) {
      const asking = ask(context);
      asked.set(context, asking);
      const notes = (await asking).flatMap((server) => {
        const note =
          'error' in server
            ? prompt('mcp-unavailable', { error: server.error })
            : server.offer.instructions?.trim().slice(0, MAX_INSTRUCTIONS_CHARS);
        return note ? [`### ${server.name}\n\n${note}`] : [];
      });
      return notes.length > 0 ? prompt('mcp-servers', { servers: notes.join('\n\n') }) : undefined;
    },

    async tools(context, unavailable) {
      const granted = await (asked.get(context) ?? ask(context));
      asked.delete(context);
      return granted.flatMap((server) => {
        if ('error' in server) unavailable(server.name, server.error);
        const offered = 'offer' in server ? server.offer.tools : [];
        return offered
          .filter((tool) => !escapesRules(context.agent, server.name, tool))
          .map((tool) => relay(context, server.name, tool));
      });
    },

    filter: (context) =>
      context.agent.mcp_servers.length > 0
        ? (event) => [...(failures.get(context)?.splice(0) ?? []), event]
        : undefined,
  };
}
