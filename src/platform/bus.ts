import { explain } from './errors.ts';

/**
 * Everything that the engine announces, by name. A feature adds its own events with
 * `declare module '../platform/bus.ts' { interface Events { … } }`, and they reach the event stream.
 */
export interface Events {
  /** Background work failed, with no caller to tell. */
  'engine.error': { message: string };
}

export type FleetEvent = { [Type in keyof Events]: { type: Type } & Events[Type] }[keyof Events];
export type EventOf<Type extends keyof Events> = Extract<FleetEvent, { type: Type }>;

const REPEAT_AFTER_MS = 3_600_000;

export class Bus {
  private readonly reported = new Map<string, number>();
  private readonly listeners = new Set<(event: FleetEvent) => void>();

  /** Gives the function that unsubscribes. */
  subscribe(listener: (event: FleetEvent) => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  on<Type extends keyof Events>(type: Type, listener: (event: EventOf<Type>) => void): () => void {
    return this.subscribe((event) => {
      if (event.type === type) listener(event as EventOf<Type>);
    });
  }

  /** A listener that throws does not stop the others, or the work that made the event. */
  emit(event: FleetEvent): void {
    for (const listener of [...this.listeners]) {
      try {
        listener(event);
      } catch (error) {
        if (event.type !== 'engine.error') this.report(error);
      }
    }
  }

  /** For work that is tried again and again, so that a lasting fault does not fill the log. */
  readonly reportOnce = (error: unknown): void => {
    const now = Date.now();
    for (const [message, at] of this.reported) if (now - at > REPEAT_AFTER_MS) this.reported.delete(message);
    if (this.reported.has(explain(error))) return;
    this.reported.set(explain(error), now);
    this.report(error);
  };

  /** The boundary for background work: `work().catch(bus.report)`. */
  readonly report = (error: unknown): void => this.emit({ type: 'engine.error', message: explain(error) });
}
