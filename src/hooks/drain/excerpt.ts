import { splitPrivate } from '../../learnings/private.ts';
import { redact } from '../../platform/redact.ts';
import { DENIED } from '../rules.ts';
import { clip, visible } from '../scrub.ts';
import { endsInLoop, isCorrection, testOutcome, type SignalType } from '../signals.ts';
import { fingerprint } from '../state.ts';
import { subjectOf } from '../tools.ts';
import type { PlacedStep } from '../transcripts/read.ts';

const MAX_CHARS = 60_000;
const CHARS = { user: 4000, task: 1000, assistant: 1200, tool: 1000 };
const COMMAND_CHARS = 400;
/** Steps kept around a signal: the mistake is before it, and what worked is after. */
const [BEFORE, AFTER, MAX_BETWEEN] = [5, 4, 16];
/** Calls whose results are our own notes. */
const RECALLS = /\bflotilla(\.js)?["']? (recall|learn)|\.learnings\b|^mcp__\S*(recall|learn)/;

export interface Found {
  type: SignalType;
  /** Names it in this transcript and in its forks. */
  key: string;
  /** The step that completes it, and the earliest that belongs to it. */
  at: number;
  from: number;
}

/** The steps as a writer may see them, but for secrets. What was private is returned too, to mask its echoes. */
export function withoutHidden(steps: PlacedStep[]): { steps: PlacedStep[]; hidden: string[] } {
  const hidden = steps.flatMap(({ role, text }) => (role === 'user' ? splitPrivate(text).hidden : []));
  const shown = steps.flatMap((step) => {
    const ours =
      step.role === 'tool' && (RECALLS.test(`${step.call.name} ${subjectOf(step.call)}`) || step.text.includes(DENIED));
    const text = visible(step.text).replace(/^\[Request interrupted by user[^\]]*\]$/, '');
    return ours || (!text && step.role !== 'tool') ? [] : { ...step, text };
  });
  return { steps: shown, hidden: hidden.flatMap((span) => span.split('\n')).map((line) => line.trim()) };
}

/** Only what a person said and what tools did count. An agent's own words never do. */
export function findSignals(steps: PlacedStep[]): Found[] {
  const found: Found[] = [];
  let calls: string[] = [];
  let [troubled, looping] = [false, false];
  let red: number | undefined;
  for (const [at, step] of steps.entries()) {
    const add = (type: SignalType, from = at) =>
      found.push({ type, key: fingerprint(`${type} ${step.id} ${step.text}`), at, from });
    if (step.role === 'user') {
      if (isCorrection(step.text, troubled)) add('correction');
      [calls, troubled] = [[], false];
    }
    if (step.role !== 'tool') continue;
    if (step.refused) add('permission');
    const tests = step.call.name === 'Bash' && testOutcome(subjectOf(step.call), step.text, step.failed);
    if (tests === 'green' && red !== undefined) add('tests', red);
    if (tests) red = tests === 'red' ? (red ?? at) : undefined;
    calls.push(fingerprint(JSON.stringify(step.call) + step.text));
    // Repeating a call that works is polling, unless the user then objects.
    const loop = endsInLoop(calls);
    if (loop && !looping && step.failed) add('loop', Math.max(0, at - 3));
    looping = loop && (looping || step.failed);
    troubled ||= loop || step.failed;
  }
  return found;
}

/** Secrets are masked before a text is cut, since half a secret is not recognised. */
async function rendered(step: PlacedStep, known: string[]): Promise<string> {
  const safe = async (text: string, chars: number) => {
    const masked = await redact(clip(text.replace(PRIVATE_KEY, ''), 100_000), known);
    return clip(masked, chars).replace(/\n/g, '\n  ');
  };
  const text = await safe(step.text, CHARS[step.role]);
  if (step.role !== 'tool') return `${step.role.toUpperCase()}: ${text}`;
  const outcome = step.refused ? 'refused by the user' : step.failed ? 'failed' : 'succeeded';
  return `TOOL ${step.call.name} (${outcome}): ${await safe(visible(subjectOf(step.call)), COMMAND_CHARS)}\n  ${text}`.trimEnd();
}

const PRIVATE_KEY = /-----BEGIN [A-Z ]*PRIVATE KEY[^]*?(-----END [^\n]*|$)/g;

/** The steps around as many of the signals as fit. Lines that do not start a step are indented, so none can pose as one. */
export async function excerptOf(steps: PlacedStep[], signals: Found[], known: string[]) {
  const lines = new Map<number, string>();
  const taken: Found[] = [];
  let size = 0;
  for (const signal of signals) {
    if (size > MAX_CHARS) break;
    const { from, at } = signal;
    const request = steps.findLastIndex(({ role }, index) => index < from && (role === 'user' || role === 'task'));
    const first = Math.max(from - BEFORE, at - MAX_BETWEEN);
    for (const index of [request, from, ...Array.from({ length: at + AFTER - first + 1 }, (_, n) => first + n)]) {
      const step = steps[index];
      if (!step || lines.has(index)) continue;
      const line = await rendered(step, known);
      lines.set(index, line);
      size += line.length;
    }
    taken.push(signal);
  }
  const text = [...lines]
    .sort(([a], [b]) => a - b)
    .map(([index, line], place) => {
      const marks = taken.filter(({ at }) => at === index).map(({ type }) => `[signal: ${type}] `);
      return `${place > 0 && !lines.has(index - 1) ? '[…]\n' : ''}${marks.join('')}${line}`;
    });
  return {
    text: text.join('\n'),
    taken,
    topics: taken.map(({ from, at }) => `${lines.get(at)} ${from === at ? '' : lines.get(from)}`),
  };
}
