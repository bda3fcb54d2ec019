import { useState } from 'preact/hooks';
import type { Tone } from '../../host.ts';
import {
  Banner,
  Card,
  Choice,
  KeyFields,
  ListField,
  TextField,
  useQuery,
  useSettled,
  type Draft,
} from '../../kit/index.ts';

const MODES: { value: string; label: string; about: string; tone?: Tone }[] = [
  { value: 'plan', label: 'Read only', about: 'It looks and reports, and changes nothing.' },
  { value: 'dontAsk', label: 'Only what is listed', about: 'Anything that no rule allows is refused, without asking.' },
  { value: 'default', label: 'Asks first', about: 'It reads its folder, and asks before anything else.' },
  { value: 'acceptEdits', label: 'Edits files', about: 'It reads and edits its folder, and asks for the rest.' },
  { value: 'auto', label: 'Works alone', about: 'It also runs commands, inside a sandbox.' },
  {
    value: 'bypassPermissions',
    label: 'Unrestricted',
    about: 'It may do anything that you can, with no sandbox.',
    tone: 'bad',
  },
];
const CODEX_NAMES: Record<string, string> = { 'read-only': 'plan', 'workspace-write': 'auto' };

export const modeOf = (mode: string) =>
  MODES.find(({ value }) => value === (CODEX_NAMES[mode] ?? mode)) ?? {
    value: mode,
    label: mode,
    about: '',
    tone: undefined,
  };

export function PermissionFields({ draft }: { draft: Draft }) {
  const mode = draft.text('permission_mode');
  return (
    <Card title="Permissions" about="What it may do when no rule below applies.">
      <Choice bare label="Permission mode" options={MODES} {...mode} value={modeOf(mode.value).value} />
      {mode.value === 'bypassPermissions' && (
        <Banner tone="bad">
          A web page or a note that it reads could make it run any command as you, or change its own rules.
        </Banner>
      )}
      <div class="fl-fields">
        <KeyFields
          draft={draft}
          of="agent"
          keys={{ cwd: 'Working folder', writable_paths: 'Other folders it may change' }}
        />
        <ListField
          label="Always allow"
          placeholder="None"
          hint="One rule to a line, such as `Bash(git status)` or `WebSearch`"
          {...draft.list('permissions.allow')}
        />
        <ListField
          label="Always ask me"
          placeholder="None"
          hint="Such as `Bash(git push *)`. These win over allow rules"
          {...draft.list('permissions.ask')}
        />
        <ListField
          label="Never allow"
          placeholder="None"
          hint="Such as `Read(Private/**)`. These win over all others"
          {...draft.list('permissions.deny')}
        />
        <KeyFields
          draft={draft}
          of="agent"
          keys={{
            network: 'Network for commands',
            manage_fleet: 'Manage the fleet',
          }}
        />
      </div>
    </Card>
  );
}

const VERDICTS = {
  allow: ['good', 'Allowed.'],
  ask: ['warning', 'It would ask you.'],
  deny: ['bad', 'Refused.'],
} as const;

/** Asks the real gate, so that rules can be tried before they matter. */
export function PermissionTrial({ agent }: { agent: string }) {
  const [typed, setTyped] = useState('');
  const action = useSettled(typed.trim(), 300);
  const { data, error } = useQuery('permissions.explain', { agent, action }, { skip: !action, keep: true });
  return (
    <>
      <TextField
        label="Would this be allowed?"
        mono
        placeholder="git push, or Edit(Notes/plan.md)"
        value={typed}
        onChange={setTyped}
      />
      {data && <Banner tone={VERDICTS[data.verdict][0]}>{`${VERDICTS[data.verdict][1]} ${data.reason}`}</Banner>}
      {error && <Banner tone="warning">{error.message}</Banner>}
    </>
  );
}
