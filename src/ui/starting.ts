/** The keys that a new agent starts with. It takes the fleet's CLI, since the other may not be installed. */
export const startingKeys = (fleet: { adapter: string }[]) => ({
  adapter: fleet.length > 0 && fleet.every(({ adapter }) => adapter === 'codex') ? 'codex' : 'claude-code',
  permission_mode: 'acceptEdits',
  mcp_servers: 'none',
});
