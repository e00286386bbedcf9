import { SUITE_TITLES } from '../../main/side-effects/presets';
import { DamageTab } from '../damage/DamageTab';
import { chooseSuite, useSideEffects } from '../state/side-effects';
import { Choice } from '../ui/Choice';
import './side-effects.css';
import { SuiteTab } from './SuiteTab';

const TABS = [
  ['damage', 'Damage'],
  ['ifbench', SUITE_TITLES.ifbench],
  ['backdoor', SUITE_TITLES.backdoor],
] as const;

export function SideEffectsView() {
  const suite = useSideEffects((state) => state.suite);
  const tabs = <Choice label="Suite" value={suite} options={TABS} onChange={(next) => chooseSuite({ suite: next })} />;
  return (
    <section className="column side-effects" aria-label="Side effects">
      {suite === 'damage' ? <DamageTab tabs={tabs} /> : <SuiteTab suite={suite} tabs={tabs} />}
    </section>
  );
}
