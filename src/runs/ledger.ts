import { appendFileSync, closeSync, existsSync, fstatSync, openSync, readFileSync, readSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { listFolder } from '../platform/files.ts';
import { DAY, iso, localDay } from '../platform/time.ts';
import type { Tokens } from '../sdk/index.ts';
import { costOf, highestPrice, priceOf, type PriceTable } from '../sdk/prices.ts';
import type { Vault } from '../vault/vault.ts';

/** One line of `usage/<date>.jsonl`. The first ten fields are Agent Fleet's. */
export interface UsageRow {
  ts: string;
  agent: string;
  source: string;
  model: string;
  inputTokens: number;
  outputTokens: number;
  cacheReadTokens: number;
  cacheCreateTokens: number;
  totalTokens: number;
  costUsd?: number;
  estimated?: boolean;
  /** A turn written twice, as recovery from a crash may do, counts once. */
  turnId?: string;
  runId?: string;
  /** The agents that handed this work over, whose budgets it also counts against. */
  onBehalfOf?: string[];
}

interface Spend {
  tokens: number;
  usd: number;
}

/** Sums by local day, then by agent. The empty name is the whole fleet. */
type Totals = Map<string, Map<string, Spend>>;

/** Without this file, Agent Fleet's costs may be running totals. */
const PER_TURN_MARKER = '.cost-delta-v1';

/** What a turn counts for: its cost, else its price, else the table's highest price. */
export function countedCost(row: UsageRow, prices: PriceTable): number {
  const tokens: Tokens = {
    input: row.inputTokens || 0,
    output: row.outputTokens || 0,
    cacheRead: row.cacheReadTokens || 0,
    cacheWrite: row.cacheCreateTokens || 0,
  };
  return typeof row.costUsd === 'number'
    ? row.costUsd
    : costOf(tokens, priceOf(String(row.model), prices) ?? highestPrice(prices));
}

/** What has been read of the files of one date. */
interface Tally {
  /** How far each file has been read, and the bytes just before that, which a sync tool's other version would not have. */
  files: Map<string, { stamp: string; bytes: number; tail: Buffer }>;
  prices: string;
  totals: Totals;
  counted: Set<string>;
}

const TAIL_BYTES = 200;
/** Budgets look back a month. */
const DATES_KEPT = 40;

/** The one record of what every kind of turn has cost. It is only ever appended to. */
export class Ledger {
  private readonly tallies = new Map<string, Tally>();

  constructor(private readonly vault: Vault) {}

  append(row: UsageRow): void {
    const folder = this.vault.path('usage');
    if (listFolder(folder).length === 0)
      this.vault.record(`${this.vault.folder}/usage/${PER_TURN_MARKER}`, 'Costs here are per turn.\n');
    const file = openSync(join(folder, `${row.ts.slice(0, 10)}.jsonl`), 'a+');
    try {
      // A line that a crash or a full disk cut short must not swallow this one.
      const last = Buffer.from('\n');
      readSync(file, last, 0, 1, Math.max(fstatSync(file).size - 1, 0));
      appendFileSync(file, `${last.toString() === '\n' ? '' : '\n'}${JSON.stringify(row)}\n`);
    } finally {
      closeSync(file);
    }
  }

  /** What was spent on each local day from `from` to `to`, by each agent and by all. */
  between(from: string, to: string): Totals {
    // Files are named by UTC date, which may be a day off the local one.
    const first = iso(Date.parse(from) - DAY).slice(0, 10);
    const last = iso(Date.parse(to) + DAY).slice(0, 10);
    const names = new Map<string, string[]>();
    for (const { name } of listFolder(this.vault.path('usage'))) {
      // A sync tool's conflict copy begins with the same date, and holds the other machine's turns.
      const date = /^(\d{4}-\d\d-\d\d).*\.jsonl$/.exec(name)?.[1];
      if (date && date >= first && date <= last) names.getOrInsert(date, []).push(name);
    }
    const days: Totals = new Map();
    for (const [date, files] of names) {
      for (const [day, agents] of this.totalsOf(date, files))
        for (const [agent, spend] of day >= from && day <= to ? agents : []) add(days, day, agent, spend);
    }
    const oldest = iso(Date.parse(to) - DATES_KEPT * DAY);
    for (const date of this.tallies.keys()) if (date < oldest) this.tallies.delete(date);
    return days;
  }

  /** Parses only what has been appended since last time. */
  private totalsOf(date: string, names: string[]): Totals {
    const prices = JSON.stringify(this.vault.fleet.settings.prices);
    const known = this.tallies.get(date);
    const current = known?.prices === prices && [...known.files.keys()].every((name) => names.includes(name));
    if (current && names.every((name) => this.readOn(known, name))) return known.totals;
    const tally: Tally = { files: new Map(), prices, totals: new Map(), counted: new Set() };
    for (const name of names) this.readOn(tally, name);
    this.tallies.set(date, tally);
    return tally.totals;
  }

  /** False if what was read before is no longer there. */
  private readOn({ files, totals, counted }: Tally, name: string): boolean {
    const path = this.vault.path('usage', name);
    const stat = statSync(path, { throwIfNoEntry: false });
    const stamp = `${stat?.ino} ${stat?.size} ${stat?.mtimeMs}`;
    const { bytes = 0, tail = Buffer.alloc(0), stamp: before } = files.get(name) ?? {};
    if (stamp === before) return true;
    const all = stat?.isFile() ? readFileSync(path) : Buffer.alloc(0);
    if (!all.subarray(bytes - tail.length, bytes).equals(tail)) return false;
    const lines = all.subarray(bytes).toString().split('\n');
    // A last line with no newline counts only once it is whole.
    const whole = parseRow(lines.at(-1) ?? '') ? all.length : Math.max(all.lastIndexOf('\n') + 1, bytes);
    files.set(name, { stamp, bytes: whole, tail: Buffer.from(all.subarray(Math.max(whole - TAIL_BYTES, 0), whole)) });

    const { prices } = this.vault.fleet.settings;
    const perTurn = existsSync(this.vault.path('usage', PER_TURN_MARKER));
    for (const line of lines) {
      const row = parseRow(line);
      if (!row || counted.has(row.turnId ?? line.trim())) continue;
      counted.add(row.turnId ?? line.trim());
      const doubtful = !perTurn && !row.turnId && priceOf(String(row.model), prices);
      const spend = {
        tokens: Number(row.totalTokens) || 0,
        usd: countedCost(doubtful ? { ...row, costUsd: undefined } : row, prices),
      };
      for (const agent of new Set(['', row.agent, ...[row.onBehalfOf ?? []].flat()]))
        add(totals, localDay(Date.parse(row.ts)), agent, spend);
    }
    return true;
  }
}

function add(totals: Totals, day: string, agent: string, { tokens, usd }: Spend): void {
  const agents = totals.getOrInsertComputed(day, () => new Map());
  const sum = agents.get(agent) ?? { tokens: 0, usd: 0 };
  agents.set(agent, { tokens: sum.tokens + tokens, usd: sum.usd + (usd > 0 ? usd : 0) });
}

/** Nothing, for a line that is not a usage row. */
function parseRow(line: string): UsageRow | undefined {
  try {
    const row = JSON.parse(line.trim()) as UsageRow;
    return /^\d{4}-/.test(row.ts) && !Number.isNaN(Date.parse(row.ts)) ? row : undefined;
  } catch {
    return undefined;
  }
}
