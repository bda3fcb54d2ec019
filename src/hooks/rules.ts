import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { Fault } from '../platform/errors.ts';
import { makePrivateFolder, type Env } from '../platform/state.ts';
import { homeOf } from '../sdk/environment.ts';
import { hooksFile, parseLine, readIfThere } from './state.ts';

/** One line of a policy file. */
export interface PolicyRule {
  decision: 'deny' | 'hint' | 'allow';
  /** In the syntax of permission rules, such as `Bash(git push *)`. */
  rule?: string;
  /** reflect's form: a tool's name, and text that its input contains. */
  tool?: string;
  pattern?: string;
  project?: string;
  message?: string;
  /** `file:line` */
  source: string;
}

/** How the reason for a denial starts. */
export const DENIED = "Denied by the user's Flotilla policy:";

export const rulesFile = (env: Env): string => hooksFile(env, 'policy-rules.jsonl');

const DECISIONS: [RegExp, PolicyRule['decision']][] = [
  [/^(deny|block)$/i, 'deny'],
  [/^(allow|approve)$/i, 'allow'],
  [/^(hint|context|warn|)$/i, 'hint'],
];

/** An allow is used only if nothing in its line could have been meant to narrow it. */
function doubtAboutAllow(fields: Record<string, unknown>): string | undefined {
  const forms = { scope: /^permission[ _-]?(request)?$/i, confidence: /^high$/i };
  for (const key of ['rule', 'tool', 'pattern', 'project', 'scope', 'confidence'] as const) {
    const value = fields[key];
    if (value === undefined) continue;
    const text = typeof value === 'string' ? value.trim() : '';
    if (key === 'scope' || key === 'confidence') {
      if (!forms[key].test(text))
        return `An allow with this "${key}" is not used. To allow it always, remove "${key}".`;
    } else if (!text) return `"${key}" must be text, and not empty.`;
  }
  return undefined;
}

/** The rule, or what is wrong with the line. */
function ruleOf(line: string, source: string): PolicyRule | string {
  const written = parseLine<Record<string, unknown>>(line);
  if (!written || Array.isArray(written)) return 'Write one JSON object on each line.';
  const fields = Object.fromEntries(Object.entries(written).map(([key, value]) => [key.trim().toLowerCase(), value]));
  const text = (key: string) => (typeof fields[key] === 'string' && fields[key].trim() ? fields[key] : undefined);
  const [rule, tool, pattern, project] = ['rule', 'tool', 'pattern', 'project'].map(text);
  const message = text('message') ?? text('context');
  const decision = DECISIONS.find(([words]) => words.test(text('decision')?.trim() ?? ''))?.[1];
  if (!decision || typeof (fields.decision ?? '') !== 'string') return '"decision" must be deny, hint or allow.';
  if (!rule && !tool && !pattern) return 'Give a "rule", or a "tool" and a "pattern".';
  if (decision === 'hint' && !message) return 'A hint needs a "message".';
  const doubt = decision === 'allow' ? doubtAboutAllow(fields) : undefined;
  return doubt ?? { decision, rule, tool: tool?.trim(), pattern, project, message, source };
}

/** Our file and reflect's. A bad line does not stop the others. */
export function readRules(env: Env): { rules: PolicyRule[]; problems: string[] } {
  const found = { rules: [] as PolicyRule[], problems: [] as string[] };
  for (const file of [rulesFile(env), join(homeOf(env), '.reflect/policy-rules.jsonl')]) {
    for (const [at, line] of (readIfThere(file)?.split(/\r\n?|\n/) ?? []).entries()) {
      if (/^\s*(#|\/\/|$)/.test(line)) continue;
      const rule = ruleOf(line, `${file}:${at + 1}`);
      if (typeof rule === 'string') found.problems.push(`${file}:${at + 1}: ${rule}`);
      else found.rules.push(rule);
    }
  }
  return found;
}

export function saveRule(env: Env, fields: Omit<PolicyRule, 'source'>): PolicyRule {
  const [file, line] = [rulesFile(env), JSON.stringify(fields)];
  const rule = ruleOf(line, file);
  if (typeof rule === 'string') throw new Fault('usage', rule);
  makePrivateFolder(hooksFile(env));
  appendFileSync(file, `${/[^\n]$/.test(readIfThere(file) ?? '') ? '\n' : ''}${line}\n`);
  return rule;
}
