// One trace at a time, as it fills in. It goes on while another view is on show.
import { create, type StoreApi, type UseBoundStore } from 'zustand';
import type { Progress } from '../../main/common/work';
import type { Traced } from '../../main/workbench/endpoints/trace';
import { call, type EventOf, type Input, latestOnly } from '../host/client';
import { useApp, watch } from './app';

export type { Traced };
export type TraceRequest = Input<'trace'>;
export type TextPair = TraceRequest['pairs'][number];

export interface Spot {
  layer: number;
  column: number;
}

export interface Tracing {
  /** What `trace`, `progress` and `error` are of. */
  request?: TraceRequest;
  trace?: Traced;
  /** While it runs. */
  progress?: Progress;
  /** It was neither stopped nor did it fail. */
  isDone?: boolean;
  error?: string;
  selected?: Spot;
}

export interface Tracer {
  use: UseBoundStore<StoreApi<Tracing>>;
  /** The same request as before keeps its picture, and goes on where it stopped. */
  run(request: TraceRequest): Promise<void>;
  stop(): void;
  clear(): void;
  select(spot: Spot | undefined): void;
}

export function createTracer(): Tracer {
  const use = create<Tracing>(() => ({}));
  const { getState, setState } = use;
  const nextSignal = latestOnly();

  function take(event: EventOf<'trace'>): void {
    const { trace } = getState();
    if ('estimate' in event) return setState({ trace: trace ?? event.estimate });
    const [effects, exact] = [[...trace!.effects], [...trace!.exact]];
    for (const { layer, column, effect } of event.cells) {
      effects[layer] = effects[layer]!.with(column, effect);
      exact[layer] = exact[layer]!.with(column, true);
    }
    setState({ trace: { ...trace!, effects, exact } });
  }

  async function run(request: TraceRequest): Promise<void> {
    const signal = nextSignal();
    const { request: before, trace, selected } = getState();
    const kept = JSON.stringify(before) === JSON.stringify(request) && { trace, selected };
    setState({ request, progress: { label: 'Reading the prompts' }, ...kept }, true);
    try {
      await call('trace', request, { signal, onEvent: take, onProgress: (progress) => setState({ progress }) });
      setState({ progress: undefined, isDone: true });
    } catch (error) {
      if (!signal.aborted) setState({ progress: undefined, error: (error as Error).message });
    }
  }

  function stop(): void {
    nextSignal();
    setState({ progress: undefined });
  }

  function clear(): void {
    nextSignal();
    setState({}, true);
  }

  watch([useApp], () => [useApp.getState().model?.model_id, useApp.getState().model?.revision], clear);
  return { use, run, stop, clear, select: (selected) => setState({ selected }) };
}
