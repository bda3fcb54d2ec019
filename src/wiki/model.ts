import * as z from 'zod';
import { Fault } from '../platform/errors.ts';
import { prompt } from '../runs/prompts.ts';
import type { Run } from '../runs/run.ts';
import { AgentError } from '../sdk/index.ts';
import type { Wiki } from './wiki.ts';

declare module '../platform/bus.ts' {
  interface Events {
    /** A keeper is about to call its model. `done` and `total` count sources or pages. */
    'wiki.progress': { run_id: string; keeper: string; message: string; done?: number; total?: number };
  }
}

/** On the low side for English, so that an estimate errs towards stopping. */
const CHARS_PER_TOKEN = 3;
const MAX_PART_CHARS = 24_000;
const MIN_PART_CHARS = 2000;

/** The call must wait for the next run. */
export class OverBudget extends Error {}

/** The call would not fit in any run. */
export class BudgetTooSmall extends Fault {
  constructor(job: string, budget: number, needed: number) {
    const about = Math.ceil(needed / 100) * 100;
    super('invalid', `One call needs about ${about} tokens, and max_tokens_per_${job} is ${budget}. Raise it.`);
  }
}

/** Whether the request was at fault. A lost login or an outage says nothing about a source. */
export const isBadRequest = (error: unknown): boolean =>
  error instanceof AgentError &&
  (error.code === 'output' ||
    error.code === 'timeout' ||
    (error.code === 'provider' && /too long|too large|context (window|length)|usage policy/i.test(error.message)));

/** The keeper's model, with no tools, for one job under one token budget. */
export class Model {
  /** How far the job has got, for whoever watches. */
  place?: { done: number; total: number };
  private spent = 0;
  /** What the last call cost beyond its text: the CLI's own prompt, and the answer. */
  private overhead?: number;

  constructor(
    private readonly wiki: Wiki,
    private readonly run: Run,
    private readonly job: 'ingest' | 'refresh' | 'query',
    private readonly budget = Infinity,
  ) {}

  /** How much text to send at once: about a third of the budget, at most. */
  get partChars(): number {
    return Math.max(MIN_PART_CHARS, Math.min(MAX_PART_CHARS, this.budget));
  }

  /** Throws rather than start a call that is not expected to fit. */
  async ask<Schema extends z.ZodObject>(schema: Schema, text: string, doing: string): Promise<z.output<Schema>> {
    const { keeper, core } = this.wiki;
    const own = text.length / CHARS_PER_TOKEN;
    const guidance = [keeper.prompt, keeper.context].filter(Boolean).join('\n\n');
    const systemPrompt = [prompt(`wiki-${this.job}`), guidance && prompt('wiki-guidance', { guidance })].join('\n\n');
    const { $schema: _dialect, ...outputSchema } = z.toJSONSchema(schema);
    const needed = own + (this.overhead ?? (systemPrompt + JSON.stringify(outputSchema)).length / CHARS_PER_TOKEN);
    if (this.spent + needed > this.budget)
      throw this.spent > 0 ? new OverBudget() : new BudgetTooSmall(this.job, this.budget, needed);
    const { run_id } = this.run.log;
    core.bus.emit({ type: 'wiki.progress', run_id, keeper: keeper.name, message: doing, ...this.place });
    const before = this.run.log.tokens_used ?? 0;
    try {
      const { output } = await this.run.turn(text, { systemPrompt, builtinTools: false, outputSchema });
      return schema.parse(output);
    } finally {
      const used = (this.run.log.tokens_used ?? 0) - before || own;
      this.spent += used;
      this.overhead = Math.max(0, used - own);
    }
  }
}
