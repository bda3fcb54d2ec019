import { redactKnown } from '../platform/redact.ts';
import { clipped } from '../platform/text.ts';
import type { Approval } from '../runs/approvals.ts';
import type { Runtime } from '../runs/index.ts';
import type { Answer } from '../sdk/index.ts';
import type { Button, Incoming } from './adapter.ts';
import { fenced, literal } from './format/compose.ts';
import type { Outbox } from './outbox.ts';
import type { Route } from './results.ts';

/** What is approved must be shown whole, and more than this is not read on a phone. */
const MAX_DETAIL_CHARS = 10_000;
const MAX_OPTIONS = 20;
export const GONE = 'This is no longer waiting.';

function requestOf(approval: Approval): { markdown: string; buttons: Button[] } {
  const agent = `**${literal(approval.agent)}**`;
  const button = (label: string, choice: string, style?: Button['style']) => ({
    label: clipped(label, 60),
    value: `answer:${approval.id}:${choice}`,
    style,
  });
  if (approval.kind === 'question') {
    const options = approval.options
      .slice(0, MAX_OPTIONS)
      .map((option, at) => button(option.trim() || '…', String(at)));
    return {
      markdown: `${agent} asks:\n\n${approval.question}\n\n*Reply to answer.*`,
      buttons: [...options, button('Skip', 'no')],
    };
  }
  const { tool, detail, summary, reason } = approval;
  const whole = detail.length <= MAX_DETAIL_CHARS;
  const caveat = `It is too long to show here. Approve it in the dashboard, or with \`flotilla approvals\`.`;
  return {
    markdown: `${agent} wants to use **${literal(tool)}**:\n\n${fenced(whole ? detail : summary)}\n\n${whole ? literal(reason) : caveat}`,
    buttons: [...(whole ? [button('Approve', 'yes', 'primary')] : []), button('Deny', 'no', 'danger')],
  };
}

function outcomeOf(answer: Answer, who?: string): string {
  const by = who ? ` by ${literal(who)}` : '';
  if (!answer.allow) return `**Denied${by}.** ${who ? '' : literal(answer.reason ?? '')}`.trim();
  return answer.text ? `**Answered${by}:** ${literal(clipped(answer.text, 200))}` : `**Approved${by}.**`;
}

/** Approvals and questions as messages with buttons. The caller has checked that the user is admitted. */
export class Asking {
  /** The conversation that each was asked in, if it came from one. */
  private readonly lanes = new Map<string, string>();
  private answerer?: string;

  constructor(
    private readonly core: Runtime,
    private readonly outbox: Outbox,
  ) {}

  ask(approval: Approval, { channel, place }: Route, lane?: string): void {
    if (lane) this.lanes.set(approval.id, lane);
    const { vault, turns } = this.core;
    const agent = vault.fleet.find('agent', approval.agent);
    const { markdown, buttons } = requestOf(approval);
    // Masking what merely looks like a secret could hide part of a command.
    const shown = redactKnown(markdown, agent ? turns.secrets(agent) : []);
    this.outbox.add({ channel, place, kind: 'approval', about: approval.id, markdown: shown, buttons });
  }

  /** Wherever it was answered, its buttons go. */
  answered({ id }: Approval, answer: Answer): void {
    this.lanes.delete(id);
    for (const parcel of this.outbox.asking(id)) this.outbox.conclude(parcel, outcomeOf(answer, this.answerer));
  }

  /** Nothing that was asked before a restart is still waiting. */
  recover(): void {
    for (const parcel of this.outbox.asking()) this.outbox.conclude(parcel, `**${GONE}**`);
  }

  /** Gives the refusal, if the press does not count. */
  press(channel: string, press: Incoming): string | undefined {
    const [, id, choice] = press.text.split(':');
    const found = this.waiting(channel).find(({ approval }) => approval.id === id);
    if (!found?.parcel.buttons.some(({ value }) => value === press.text)) return GONE;
    const { approval } = found;
    const text = approval.kind === 'question' ? approval.options[Number(choice)] || '…' : undefined;
    this.answer(
      approval,
      press,
      choice === 'no' ? { allow: false, reason: 'The user declined.' } : { allow: true, text },
    );
    return undefined;
  }

  /** The question that a message answers: the one that it replies to, or that is open in its conversation. */
  questionFor(channel: string, lane: string, { replyTo = '' }: Incoming): Approval | undefined {
    return this.waiting(channel).find(
      ({ approval, parcel }) =>
        approval.kind === 'question' &&
        parcel.ids.length > 0 &&
        (parcel.ids.includes(replyTo) || this.lanes.get(approval.id) === lane),
    )?.approval;
  }

  answer({ id }: Approval, { user, userName }: Incoming, answer: Answer): void {
    this.answerer = userName || user;
    try {
      this.core.approvals.answer(id, answer);
    } finally {
      this.answerer = undefined;
    }
  }

  private waiting(channel: string) {
    return this.core.approvals.list().flatMap((approval) =>
      this.outbox
        .asking(approval.id)
        .filter((parcel) => parcel.channel === channel)
        .map((parcel) => ({ approval, parcel })),
    );
  }
}
