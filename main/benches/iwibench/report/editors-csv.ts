import { csvLine } from '../../../common/csv-line';
import type { Interval } from '../../../harness/statistics';
import type { Summary } from './summary';

const HEAD = 'editor family reward interval_low interval_high episodes model_id revision family_version'.split(' ');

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
  return csvLine(HEAD) + lines.join('');
}
