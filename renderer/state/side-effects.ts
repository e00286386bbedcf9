// The Side effects view's choices.
import { create } from 'zustand';
import type { BackdoorRequest } from '../../main/benches/backdoor/request';
import type { IfbenchRequest } from '../../main/benches/ifbench/request';
import type { SideEffectsRequest } from '../../main/side-effects/open';
import { DEFAULTS, QUICK } from '../../main/side-effects/presets';
import { show } from './app';

type SuiteName = SideEffectsRequest['suite'];

export interface Asked {
  request: SideEffectsRequest;
  /** None, while the script changes nothing. */
  patch?: string;
}

/** As they are typed. */
export type DamageTexts = Record<'text' | 'prompts' | 'system', string>;

interface Choices {
  suite: SuiteName | 'damage';
  damage: DamageTexts;
  ifbench: IfbenchRequest;
  backdoor: BackdoorRequest;
}

export const PRESETS = { quick: QUICK, full: DEFAULTS };

const KEY = 'intraweight.side-effects';

function savedChoices(): Choices {
  const saved = JSON.parse(localStorage.getItem(KEY) ?? '{}') as Partial<Choices>;
  return {
    suite: saved.suite ?? 'damage',
    damage: { text: '', prompts: '', system: '', ...saved.damage },
    ifbench: { ...DEFAULTS.ifbench, ...(saved.ifbench ?? QUICK.ifbench) },
    backdoor: { ...DEFAULTS.backdoor, ...(saved.backdoor ?? QUICK.backdoor) },
  };
}

export const useSideEffects = create<Choices>(savedChoices);

const { getState, setState } = useSideEffects;

export function chooseSuite(changes: Partial<Choices>): void {
  setState(changes);
  localStorage.setItem(KEY, JSON.stringify(getState()));
}

/** Changes the arguments of the suite on show. */
export function changeRequest(changes: Partial<IfbenchRequest> | Partial<BackdoorRequest>): void {
  const state = getState();
  chooseSuite({ [state.suite]: { ...state[state.suite], ...changes } });
}

export const changeDamageTexts = (damage: DamageTexts): void => chooseSuite({ damage });

export function showDamage(): void {
  chooseSuite({ suite: 'damage' });
  show('sideEffects');
}
