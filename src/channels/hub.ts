import { secretName } from '../platform/secrets.ts';
import type { Approval } from '../runs/approvals.ts';
import { standbyReason } from '../schedule/index.ts';
import { settlesWithin } from '../sdk/waiting.ts';
import type { Channel } from '../vault/schemas/channel.ts';
import { REQUEST_TIMEOUT_MS } from './adapter.ts';
import { Asking } from './asking.ts';
import type { LinkState } from './link.ts';
import type { Pairing } from './pairing.ts';
import type { Parts } from './responder.ts';
import { Station } from './station.ts';

/** How soon what another process put in the outbox is noticed. */
const SWEEP_MS = 30_000;
/** How long a shutdown waits for turns to stop and connections to close. */
const CLOSE_MS = 8000;
const SHUT_DOWN = 'Flotilla was shut down before this was finished. Send it again if you still need it.';

/** What cannot change without connecting again. */
const connectionOf = ({ type, credential_ref, transport }: Channel) =>
  JSON.stringify([type, credential_ref, transport]);

/** The channels of the always-on engine, kept in step with their files. */
export class Hub {
  private readonly stations = new Map<string, Station>();
  private readonly connections = new Map<string, string>();
  private readonly asking: Asking;
  private readonly subscriptions: (() => void)[];
  private readonly timer = setInterval(() => this.sweep(), SWEEP_MS);

  constructor(private readonly parts: Parts & { pairing: Pairing }) {
    const { bus, vault } = parts.core;
    this.asking = new Asking(parts.core, parts.outbox);
    parts.outbox.recover();
    this.asking.recover();
    this.subscriptions = [
      bus.on('vault.changed', () => this.reconcile()),
      bus.on('secrets.changed', ({ name }) => {
        for (const channel of vault.fleet.all('channel'))
          if (secretName(channel.credential_ref) === name) this.reconnect(channel.name);
      }),
      bus.on('channels.changed', ({ channel }) => this.wake(this.stations.get(channel))),
      bus.on('approval.asked', ({ approval }) => void this.ask(approval).catch(bus.report)),
      bus.on('approval.answered', ({ approval, answer }) => {
        this.asking.answered(approval, answer);
        const turn = this.turnOf(approval);
        if (turn) turn.progress.paused = false;
      }),
    ];
    this.sweep();
    this.reconcile();
  }

  stateOf(channel: string): LinkState | undefined {
    return this.stations.get(channel)?.link.state;
  }

  reconnect(channel: string): void {
    if (this.connections.has(channel)) this.stations.get(channel)?.link.start();
  }

  async close(): Promise<void> {
    clearInterval(this.timer);
    for (const unsubscribe of this.subscriptions) unsubscribe();
    const stations = [...this.stations.values()];
    const ending = stations.flatMap(({ link, responder }) => {
      for (const turn of responder.turns.values()) responder.stop(turn, SHUT_DOWN);
      return [link.stop(), responder.idle()];
    });
    // A send that is left behind becomes uncertain, so it is given all the time that a request has.
    const sending = stations.map(({ courier }) => courier.idle());
    await Promise.all([
      settlesWithin(Promise.all(ending), CLOSE_MS),
      settlesWithin(Promise.all(sending), REQUEST_TIMEOUT_MS),
    ]);
  }

  private reconcile(): void {
    const { core, inbox } = this.parts;
    const channels = core.vault.fleet.all('channel');
    const wanted = standbyReason(core) ? [] : channels.filter(({ enabled }) => enabled);
    for (const { name, enabled } of channels) if (!enabled) inbox.dropCursor(name);
    for (const [name, { link }] of this.stations)
      if (!wanted.some((channel) => channel.name === name) && this.connections.delete(name)) void link.stop();
    for (const channel of wanted) {
      const { name } = channel;
      if (this.connections.get(name) === connectionOf(channel)) continue;
      this.connections.set(name, connectionOf(channel));
      if (!this.stations.has(name)) this.stations.set(name, new Station({ ...this.parts, asking: this.asking }, name));
      this.reconnect(name);
    }
  }

  private wake(station?: Station): void {
    station?.courier.wake();
    station?.responder.wake();
  }

  private sweep(): void {
    try {
      this.parts.outbox.prune();
      this.parts.inbox.prune();
      for (const station of this.stations.values()) this.wake(station);
    } catch (error) {
      this.parts.core.bus.report(error);
    }
  }

  private turnOf({ origin }: Approval) {
    return [...this.stations.values()]
      .flatMap(({ responder }) => [...responder.turns.values()])
      .find(({ target }) => target.conversation === origin.conversation && target.agent === origin.agent);
  }

  private async ask(approval: Approval): Promise<void> {
    const { core, results } = this.parts;
    const turn = this.turnOf(approval);
    if (turn) {
      const { channel, message, lane } = turn.entry;
      await turn.progress.setAside();
      if (core.approvals.list().includes(approval)) this.asking.ask(approval, { channel, place: message.place }, lane);
      return;
    }
    const run = core.runner.active().find(({ run_id }) => run_id === approval.origin.run_id);
    const route = run && results.routeOf(run.run_id, run);
    if (route && !route.problem) this.asking.ask(approval, route);
  }
}
