import { explain } from '../platform/errors.ts';
import { iso, localDay } from '../platform/time.ts';
import { AgentError, OWNER_MARK, type Usage } from '../sdk/index.ts';
import type { Agent } from '../vault/schemas/agent.ts';
import { chooseCaps } from './choices.ts';
import { lineage, type TurnContext } from './context.ts';
import type { Core } from './core.ts';
import { countedCost, Ledger, type UsageRow } from './ledger.ts';
import type { Notices } from './notices.ts';

export interface Budget {
  /** Absent for the whole fleet's. */
  agent?: string;
  period: 'daily' | 'monthly';
  limit_usd: number;
  spent_usd: number;
}

/** Daily and monthly budgets, over the ledger and the turns still in progress in any process. */
export class Budgets {
  readonly ledger: Ledger;
  private readonly unwritten = new Map<string, UsageRow>();

  constructor(
    private readonly core: Core,
    private readonly notices: Notices,
  ) {
    this.ledger = new Ledger(core.vault);
    core.db.define('spending', [
      'CREATE TABLE spending (turn TEXT PRIMARY KEY, owner TEXT NOT NULL, row TEXT NOT NULL)',
    ]);
  }

  /** The fleet's budgets and those of these agents. A turn in progress can be left out, for a caller that knows it better. */
  list(agents: Agent[], exceptTurn = ''): Budget[] {
    const { settings } = this.core.vault.fleet;
    const today = localDay(this.core.now());
    const payers = [{ ...settings, name: undefined }, ...agents].filter(
      (payer) => (payer.daily_budget_usd ?? 0) > 0 || (payer.monthly_budget_usd ?? 0) > 0,
    );
    if (payers.length === 0) return [];
    const month = `${today.slice(0, 7)}-01`;
    const past = [...this.ledger.between(month, today)];
    const stored = this.core.db
      .all<{ row: string }>('SELECT row FROM spending WHERE turn != ?', exceptTurn)
      .map(({ row }) => JSON.parse(row) as UsageRow);
    const open = [...stored.filter(({ turnId = '' }) => !this.unwritten.has(turnId)), ...this.unwritten.values()];
    return payers.flatMap(({ name, daily_budget_usd: daily = 0, monthly_budget_usd: monthly = 0 }) => {
      const own = open.filter((row) => !name || row.agent === name || row.onBehalfOf?.includes(name));
      const spent = [
        ...past.map(([day, agents]) => ({ day, usd: agents.get(name ?? '')?.usd ?? 0 })),
        ...own.map((row) => ({ day: localDay(Date.parse(row.ts)), usd: countedCost(row, settings.prices) })),
      ];
      const periods = [['daily', daily, today] as const, ['monthly', monthly, month] as const];
      return periods
        .filter(([, limit]) => limit > 0)
        .map(([period, limit_usd, from]) => {
          const spent_usd = spent.reduce((sum, { day, usd }) => sum + (day >= from ? usd : 0), 0);
          return { agent: name, period, limit_usd, spent_usd };
        });
    });
  }

  /** The error for the first budget that is used up, counting `usd` more for the turn in progress. */
  exhausted(agents: Agent[], turn?: { id: string; usd: number }): AgentError | undefined {
    // Sums of cents are not exact in floating point.
    const reached = this.list(agents, turn?.id).find(
      (budget) => budget.spent_usd + (turn?.usd ?? 0) >= budget.limit_usd - 1e-9,
    );
    if (!reached) return undefined;
    const { agent, period, limit_usd } = reached;
    const message = `${agent ?? 'The fleet'} has used its ${period} budget of $${limit_usd}.`;
    const fix = `Work resumes ${period === 'daily' ? 'tomorrow' : 'next month'}, or when you raise ${period}_budget_usd in ${agent ? 'its config' : 'settings.md'}.`;
    this.notices.post(
      `budget:${agent}:${limit_usd}:${localDay(this.core.now()).slice(0, period === 'daily' ? 10 : 7)}`,
      `${message} ${fix}`,
    );
    return new AgentError('budget', message, { limit: 'usd', fix });
  }

  /** The error for the first cap or budget that a turn in progress has reached, its callers' included. */
  overspent(context: TurnContext, turn: { id: string; usd: number }): AgentError | undefined {
    const { settings } = this.core.vault.fleet;
    const payers = lineage(context);
    for (const payer of payers) {
      const cap = chooseCaps(payer, settings).usd ?? Infinity;
      if (payer.spentUsd + turn.usd >= cap)
        return new AgentError('budget', `Reached ${payer.agent.name}'s limit of $${cap}.`, { limit: 'usd' });
    }
    try {
      return this.exhausted(
        payers.map(({ agent }) => agent),
        turn,
      );
    } catch (cause) {
      return new AgentError('config', `The budget cannot be checked: ${explain(cause)}`, { cause });
    }
  }

  /** The dollars that a turn may still spend. */
  allowance(context: TurnContext): number {
    const payers = lineage(context);
    return Math.min(
      ...payers.map((payer) => (chooseCaps(payer, this.core.vault.fleet.settings).usd ?? Infinity) - payer.spentUsd),
      ...this.list(payers.map(({ agent }) => agent)).map((budget) => budget.limit_usd - budget.spent_usd),
    );
  }

  /** Keeps a turn's cost so far where other turns can see it, and where it survives a crash. */
  progress(turnId: string, context: TurnContext, model: string, usage: Usage): void {
    const row = JSON.stringify(this.rowOf(turnId, context, model, usage));
    try {
      this.core.db.run('INSERT OR REPLACE INTO spending VALUES (?, ?, ?)', turnId, OWNER_MARK, row);
    } catch (error) {
      // The turn's own guard still holds it to the budget, and stopping it would waste what has been paid for.
      this.core.bus.reportOnce(error);
    }
  }

  /** Moves a finished turn to the ledger. */
  settle(turnId: string, context: TurnContext, model: string, usage: Usage): void {
    if (usage.totalTokens === 0) return;
    const row = this.rowOf(turnId, context, model, usage);
    for (const payer of lineage(context)) payer.spentUsd += countedCost(row, this.core.vault.fleet.settings.prices);
    this.unwritten.set(turnId, row);
    this.flush();
  }

  /** Takes on the turns of a process that died, and gives them. `flush` moves them to the ledger. */
  adopt(owner: string): UsageRow[] {
    const rows = this.core.db
      .all<{ row: string }>('UPDATE spending SET owner = ? WHERE owner = ? RETURNING row', OWNER_MARK, owner)
      .map(({ row }) => JSON.parse(row) as UsageRow);
    for (const row of rows) this.unwritten.set(row.turnId ?? '', row);
    return rows;
  }

  /** Moves finished turns to the ledger. Those that a full or read-only disk refuses still count, and wait for the next call. */
  flush(): void {
    try {
      for (const [turnId, row] of this.unwritten) {
        this.ledger.append(row);
        this.core.db.run('DELETE FROM spending WHERE turn = ?', turnId);
        this.unwritten.delete(turnId);
      }
    } catch (error) {
      this.core.bus.reportOnce(`Usage cannot be recorded yet. ${explain(error)}`);
    }
  }

  private rowOf(turnId: string, context: TurnContext, model: string, usage: Usage): UsageRow {
    const callers = lineage(context)
      .slice(1)
      .map(({ agent }) => agent.name);
    return {
      ts: iso(this.core.now()),
      agent: context.agent.name,
      source: context.source,
      model,
      inputTokens: usage.input,
      outputTokens: usage.output,
      cacheReadTokens: usage.cacheRead,
      cacheCreateTokens: usage.cacheWrite,
      totalTokens: usage.totalTokens,
      costUsd: usage.costUsd,
      estimated: usage.estimated || undefined,
      turnId,
      runId: context.runId,
      onBehalfOf: callers.length > 0 ? callers : undefined,
    };
  }
}
