// What the forms share with `flotilla new` and `flotilla set`.

/** The keys that a new agent starts with. It takes the fleet's CLI, since the other may not be installed. */
export const startingKeys = (fleet: { adapter: string }[]) => ({
  adapter: fleet.length > 0 && fleet.every(({ adapter }) => adapter === 'codex') ? 'codex' : 'claude-code',
  permission_mode: 'acceptEdits',
  mcp_servers: 'none',
});

/** The folder of an item that has one, and otherwise its file. */
export const homeOf = (file: string): string => file.replace(/(?<=\/(agents|skills)\/[^/]+\/)(agent|skill)\.md$/i, '');

/** The problems in any file of the item whose main file this is. */
export function problemsOf<Problem extends { file: string }>(main: string, all: Problem[]): Problem[] {
  const [home, rules] = [homeOf(main), main.replace(/md$/i, 'permissions.json')];
  return all.filter(({ file }) => file.startsWith(home) || file === rules);
}
