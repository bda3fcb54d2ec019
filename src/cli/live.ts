import type { ApiEvent, Json, Output } from '../api/client.ts';
import type { AgentEvent } from '../sdk/index.ts';
import { askPerson, showApproval } from './ask-person.ts';
import { canPrompt, type Connection } from './connect.ts';
import { counted, dollars, note, safe } from './output.ts';
import type { Report } from './progress.ts';

/** Prints a turn as it happens: the agent's words on stdout, and what it does on stderr. */
export class LivePrinter {
  /** The latest finished message. */
  last?: string;
  private streamed = '';
  private readonly prompts = new Map<string, AbortController>();
  private prompting: Promise<void> = Promise.resolve();
  /** What came while a question was on the screen. */
  private readonly held: Json<AgentEvent>[] = [];
  private doing = '';

  constructor(
    private readonly engine: Connection,
    private readonly quiet: boolean,
    private readonly report?: Report,
  ) {}

  /** What to show while there is nothing else, as between a tool's result and the next words. */
  waitingFor(doing = this.doing): void {
    this.doing = doing;
    this.report?.(this.streamed || this.prompts.size > 0 ? '' : doing);
  }

  turnEvent(event: Json<AgentEvent>): void {
    if (this.quiet) return;
    if (this.prompts.size > 0) this.held.push(event);
    else if (event.type === 'text') this.write(event.text);
    else if (event.type === 'message') {
      if (!this.streamed) this.write(event.text);
      this.last = event.text;
      this.endLine();
    } else if (event.type === 'tool_call')
      this.aside(`→ ${event.call.name.replace('mcp__flotilla__', '')} ${event.summary}`);
    else if (event.type === 'decision' && !event.allowed) this.aside(`✗ ${event.reason}`, 'yellow');
    else if (event.type === 'retry') this.aside(`Trying again: ${event.reason}`, 'yellow');
    else if (event.type === 'mcp_error')
      this.aside(`The MCP server ${event.server} is not available: ${event.error}`, 'yellow');
  }

  /** One question at a time, and none that has been answered elsewhere. */
  approvalEvent(event: Extract<ApiEvent, { type: `approval.${string}` }>): void {
    const { approval } = event;
    if (event.type === 'approval.answered') return this.prompts.get(approval.id)?.abort();
    this.endLine();
    if (!canPrompt()) {
      showApproval(approval);
      return note(`Waiting. Answer with \`flotilla approvals\`; its id is ${approval.id}.`, 'yellow');
    }
    const abort = new AbortController();
    this.prompts.set(approval.id, abort);
    this.waitingFor();
    this.prompting = this.prompting.then(async () => {
      await askPerson(this.engine, approval, abort.signal);
      this.prompts.delete(approval.id);
      for (const held of this.held.splice(0)) this.turnEvent(held);
      this.waitingFor();
    });
  }

  /** Withdraws any question, and prints what it held back. */
  async finish(): Promise<void> {
    for (const prompt of this.prompts.values()) prompt.abort();
    await this.prompting;
    this.endLine();
  }

  endLine(): void {
    if (this.streamed && !this.streamed.endsWith('\n')) process.stdout.write('\n');
    this.streamed = '';
    this.waitingFor();
  }

  private write(text: string): void {
    this.streamed += text;
    this.waitingFor();
    process.stdout.write(safe(text));
  }

  private aside(...line: Parameters<typeof note>): void {
    this.endLine();
    note(...line);
  }
}

/** Shows a run until it is over, and gives its log. `start` gives its id; with `owned`, Ctrl-C stops the run. */
export async function followRun(
  engine: Connection,
  printer: LivePrinter,
  start: () => Promise<string>,
  owned: boolean,
): Promise<Output<'runs.wait'>> {
  const ours = new Set<string>();
  let id: string | undefined;
  const early: ApiEvent[] = [];
  let finished = (): void => undefined;
  const drained = new Promise<void>((resolve) => (finished = resolve));
  const show = (event: ApiEvent) => {
    if (id === undefined) early.push(event);
    else if (event.type === 'run.queued' && ours.has(event.request.parentRun ?? '')) ours.add(event.run_id);
    else if (event.type === 'run.held' && event.run_id === id && event.reason) note(event.reason, 'yellow');
    else if (event.type === 'run.started' && event.run.run_id === id)
      printer.waitingFor(`${event.run.agent} is working`);
    else if (event.type === 'run.event' && event.run_id === id) printer.turnEvent(event.event);
    else if (event.type === 'run.finished' && event.run.run_id === id) finished();
    else if (
      (event.type === 'approval.asked' || event.type === 'approval.answered') &&
      ours.has(event.approval.run_id ?? '')
    )
      printer.approvalEvent(event);
  };
  const unsubscribe = await engine.subscribe(show, finished);
  const stop = () => void engine.call('runs.stop', { run_id: id ?? '' }).catch(() => undefined);
  const signals = owned ? (['SIGINT', 'SIGTERM', 'SIGHUP'] as const) : [];
  try {
    ours.add((id = await start()));
    for (const signal of signals) process.once(signal, stop);
    early.splice(0).forEach(show);
    const log = await engine.call('runs.wait', { run_id: id });
    // The answer and the events come by different connections, and the answer can be first.
    const timer = setTimeout(finished, engine.remote ? 1000 : 0);
    await drained;
    clearTimeout(timer);
    return log;
  } finally {
    unsubscribe();
    await printer.finish();
    for (const signal of signals) process.off(signal, stop);
  }
}

export function showOutcome(log: Output<'runs.wait'>): void {
  const facts = [
    log.status,
    `${log.duration_seconds} s`,
    log.tokens_used && counted(log.tokens_used, 'token'),
    dollars(log.cost_usd, log.cost_estimated),
    log.denied && `${log.denied.length} denied`,
  ];
  if (log.error) note(log.error, 'red');
  note(`${facts.filter(Boolean).join(' · ')} · ${log.file}`);
}
