export const HARNESSES = ['claude', 'codex', 'copilot'] as const;
export type Harness = (typeof HARNESSES)[number];

export const TITLES: Record<Harness, string> = { claude: 'Claude Code', codex: 'Codex', copilot: 'Copilot' };

/**
 * Every hook, under Claude Code's name for it, with whether Codex has it and what Copilot calls it.
 * After a change, `npx tsx scripts/plugins.ts` writes the plugins' manifests.
 */
const EVENTS = {
  SessionStart: { codex: true, copilot: 'sessionStart' },
  UserPromptSubmit: { codex: true, copilot: 'userPromptSubmitted' },
  PreToolUse: { codex: true, copilot: 'preToolUse' },
  PermissionRequest: { codex: true, copilot: 'permissionRequest' },
  PostToolUse: { codex: true, copilot: 'postToolUse' },
  PostToolUseFailure: { codex: false, copilot: 'postToolUseFailure' },
  Notification: { codex: false, copilot: 'notification' },
  PreCompact: { codex: true, copilot: 'preCompact' },
  PostCompact: { codex: true, copilot: undefined },
  SubagentStart: { codex: true, copilot: 'subagentStart' },
  SubagentStop: { codex: true, copilot: 'subagentStop' },
  Stop: { codex: true, copilot: 'agentStop' },
  SessionEnd: { codex: true, copilot: 'sessionEnd' },
} as const;

export type HookEvent = keyof typeof EVENTS;

/** When the harness gives up on a hook. The program gives up on itself earlier. */
export const TIMEOUT_SECONDS = 5;

/** The hooks that a harness has, each with the harness's own name for it. */
export const eventsOf = (harness: Harness): { event: HookEvent; name: string }[] =>
  (Object.keys(EVENTS) as HookEvent[]).flatMap((event) => {
    const name = { claude: event, codex: EVENTS[event].codex && event, copilot: EVENTS[event].copilot }[harness];
    return name ? [{ event, name }] : [];
  });
