// The report's tables as text, for the terminal and the page alike.
import { csvLine } from '../../../common/csv';
import { formatCount, formatNumber } from '../../../common/text';
import type { Interval } from '../../../harness/single-turn/interval';
import type { Summary } from './summary';

export const UNKNOWN = '–';

export const fixed = (value: number | null | undefined, digits = 4): string => value?.toFixed(digits) ?? UNKNOWN;

export const range = (interval: Interval | null | undefined, digits = 3): string =>
  interval?.map((end) => end.toFixed(digits)).join(' to ') ?? UNKNOWN;

const count = (value: number | null): string => (value === null ? UNKNOWN : formatCount(value));

const small = (value: number | null): string => (value === null ? UNKNOWN : formatNumber(value, 3));

export const editorTable = ({ editors }: Summary): string[][] => [
  ['Editor', 'Macro reward', '95% interval', 'Strict', 'Episodes', 'Unscored', 'Targets right', 'Controls kept'],
  ...editors.map(
    ({ editor, macro_reward, macro_interval, macro_strict_reward, episodes, unscored, targets, controls }) => [
      editor,
      fixed(macro_reward),
      range(macro_interval),
      fixed(macro_strict_reward),
      count(episodes),
      count(unscored),
      targets.count === null ? UNKNOWN : `${count(targets.base)} → ${count(targets.edited)} of ${count(targets.count)}`,
      controls.count === null ? UNKNOWN : `${count(controls.retained)} of ${count(controls.count)}`,
    ],
  ),
];

export const familyTable = ({ editors, families }: Summary): string[][] => [
  ['Family', ...editors.map(({ editor }) => editor)],
  ...families.map((family) => [
    family,
    ...editors.map(({ family_rewards }) =>
      fixed(Object.hasOwn(family_rewards, family) ? family_rewards[family] : null),
    ),
  ]),
];

export const pairTable = ({ comparisons }: Summary): string[][] => [
  ['Editor', 'Against', 'Lead', '95% interval', 'Tasks', 'Won, tied, lost'],
  ...comparisons.map(({ a, b, difference, interval, tasks, wins, ties, losses }) => [
    a,
    b,
    fixed(difference),
    range(interval),
    count(tasks),
    `${wins}, ${ties}, ${losses}`,
  ]),
];

export const tokenTable = ({ editors }: Summary): string[][] => [
  ['Editor', 'Tool calls', "Editor's tokens", 'Reward per 1,000', "Target's tokens", 'Reward per 1,000'],
  ...editors.map((one) => [
    one.editor,
    count(one.tool_calls),
    count(one.editor_tokens),
    small(one.reward_per_1000_tokens),
    count(one.forward_tokens),
    small(one.reward_per_1000_forward_tokens),
  ]),
];

/** A line for each editor's macro reward, and one for each of its families. */
export function editorsCsv({ editors }: Summary): string {
  const lines = editors.flatMap(({ editor, model_id, revision, family_version, ...one }) => {
    const line = (family: string, reward: number | null, interval: Interval | null, episodes: number): string =>
      csvLine([editor, family, reward ?? '', ...(interval ?? ['', '']), episodes, model_id, revision, family_version]);
    return [
      line('macro', one.macro_reward, one.macro_interval, one.episodes),
      ...Object.entries(one.family_rewards).map(([family, reward]) =>
        line(family, reward, one.family_intervals[family]!, one.family_episodes[family]!),
      ),
    ];
  });
  return (
    csvLine([
      'editor',
      'family',
      'reward',
      'interval_low',
      'interval_high',
      'episodes',
      'model_id',
      'revision',
      'family_version',
    ]) + lines.join('')
  );
}
