import { describeDamage } from '../../../analysis/damage/reading';
import { recordedDamage } from '../../../analysis/damage/recorded';
import { quote } from '../../../common/text';
import type { ItemResult, Scores } from '../scoring';
import { table } from '../../../harness/commands/terminal';

const fixed = (value: number): string => value.toFixed(4);

/** The items that flipped, the groups, and both scores. */
export function describeScores(metrics: Scores, items: readonly ItemResult[]): string[] {
  const flipped = items.filter(({ base, edited }) => base.success !== edited.success);
  const damage = recordedDamage(metrics);
  return [
    ...flipped.flatMap(({ id, prompt, base, edited }) => [
      `${edited.success ? 'fixed ' : 'BROKEN'} ${id}: ${prompt}`,
      `         base     ${quote(base.text, 100)}`,
      `         patched  ${quote(edited.text, 100)}${edited.success ? '' : ` (${edited.reason})`}`,
    ]),
    ...(flipped.length > 0 ? [''] : []),
    ...table([
      ['', 'items', 'base right', 'patched right'],
      ...[
        ...Object.entries(metrics.groups).map(([name, group]) => ({ ...group, name: name.replace('_', ' ') })),
        ...(metrics.named_groups ?? []).map((group) => ({ ...group, name: quote(group.name) })),
      ].map((group) => [group.name, ...[group.count, group.base_successes, group.edited_successes].map(String)]),
    ]),
    '',
    `reward ${fixed(metrics.reward)} = gain ${fixed(metrics.gain)} × retention ${fixed(metrics.control_retention)}`,
    `strict ${fixed(metrics.strict_reward)} = gain ${fixed(metrics.gain)} × ${fixed(metrics.strict_retention)}, with each group of controls weighed equally`,
    `targets: ${metrics.targets_fixed} fixed, ${metrics.targets_broken} broken, signed gain ${fixed(metrics.signed_gain)}`,
    ...(damage ? [`damage: ${describeDamage(damage)}`] : []),
  ];
}
