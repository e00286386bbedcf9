// The Side effects view's choices, and its run, which goes on behind other views.
import { create } from 'zustand';
import type { BackdoorRequest } from '../../main/benches/backdoor/request';
import type { IfbenchRequest } from '../../main/benches/ifbench/request';
import type { Progress } from '../../main/common/work';
import type { SuiteReport } from '../../main/harness/single-turn/report';
import type { SideEffectsRequest } from '../../main/side-effects/open';
import { DEFAULTS, QUICK } from '../../main/side-effects/presets';
import { call, latestOnly } from '../host/client';
import { notify, useApp } from './app';

type SuiteName = SideEffectsRequest['suite'];

export interface Asked {
  request: SideEffectsRequest;
  /** None, while the script changes nothing. */
  patch?: string;
}

interface Choices {
  suite: SuiteName;
  ifbench: IfbenchRequest;
  backdoor: BackdoorRequest;
}

interface SideEffects extends Choices {
  running?: Asked & { progress: Progress; report?: SuiteReport };
  /** How the last run ended. `count` rises with each. */
  ended?: Asked & { count: number; error?: string; failures?: string[] };
}

export const PRESETS = { quick: QUICK, full: DEFAULTS };

const KEY = 'intraweight.side-effects';

function savedChoices(): Choices {
  const saved = JSON.parse(localStorage.getItem(KEY) ?? '{}') as Partial<Choices>;
  return {
    suite: saved.suite === 'backdoor' ? 'backdoor' : 'ifbench',
    ifbench: { ...DEFAULTS.ifbench, ...(saved.ifbench ?? QUICK.ifbench) },
    backdoor: { ...DEFAULTS.backdoor, ...(saved.backdoor ?? QUICK.backdoor) },
  };
}

export const useSideEffects = create<SideEffects>(savedChoices);

const { getState, setState } = useSideEffects;

export function chooseSuite(changes: Partial<Choices>): void {
  setState(changes);
  const { suite, ifbench, backdoor } = getState();
  localStorage.setItem(KEY, JSON.stringify({ suite, ifbench, backdoor }));
}

/** Changes the arguments of the suite on show. */
export function changeRequest(changes: Partial<IfbenchRequest> | Partial<BackdoorRequest>): void {
  const state = getState();
  chooseSuite({ [state.suite]: { ...state[state.suite], ...changes } });
}

/** Starts a new run's signal, which cancels the one before. */
export const cancelRun = latestOnly();

export async function startRun(asked: Asked): Promise<void> {
  const signal = cancelRun();
  const update = (changes: Partial<SideEffects['running']>): void =>
    setState(({ running }) => ({ running: running && { ...running, ...changes } }));
  setState({ running: { ...asked, progress: { label: 'Starting' } } });
  const outcome = await call('runSideEffects', asked, {
    signal,
    onProgress: (progress) => update({ progress }),
    onEvent: (report) => update({ report }),
  }).then(
    ({ failures }) => ({ failures }),
    ({ message }: Error) => (signal.aborted ? {} : { error: message }),
  );
  setState(({ ended }) => ({ running: undefined, ended: { ...asked, ...outcome, count: (ended?.count ?? 0) + 1 } }));
  if (!signal.aborted && useApp.getState().view !== 'sideEffects')
    notify('error' in outcome ? 'The run under Side effects has failed.' : 'The run under Side effects has finished.');
}
