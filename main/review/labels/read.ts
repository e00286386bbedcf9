// A file of labels: JSON Lines, or the CSV that an export gives. A bad label is reported, and spoils no other.
import { messageOf, UserError } from '../../common/errors';
import { startOf } from '../../common/files';
import { parseLoosely } from '../../common/loose';
import { recordsIn } from '../../common/records/read';
import { summarise } from '../rollouts/objects';
import { isLabelTable } from '../rollouts/recognise';
import { labelInRow } from './csv';
import { isLabelHeader, type Label, LABEL_FORMAT, labelSchema } from './label';

const MAX_FILE_BYTES = 256e6;

export const EXPECTED = `expected JSON Lines of ${LABEL_FORMAT}, or a CSV export of labels`;

export interface LabelSet<Kind = Label> {
  labels: Kind[];
  problems: string[];
}

export async function readLabels(path: string): Promise<LabelSet> {
  const [labels, damage]: [Label[], string[]] = [[], []];
  const onDamage = (error: unknown): void => void damage.push(`${messageOf(error)} It was left out.`);
  async function read(): Promise<void> {
    const table = isLabelTable(await startOf(path)) ? { isHeader: isLabelHeader, problems: damage } : undefined;
    for await (const { place, value, fields } of recordsIn(path, { maxBytes: MAX_FILE_BYTES, table, onDamage })) {
      try {
        if (value !== undefined)
          labels.push(parseLoosely(labelSchema, fields ? labelInRow({ place, fields }) : value, place));
      } catch (error) {
        onDamage(error);
      }
      if (labels.length === 0 && damage.length >= 1000 && !fields) break;
    }
  }
  const failure = await read().catch((error: unknown) =>
    error instanceof UserError ? error.message : Promise.reject(error as Error),
  );
  if (labels.length === 0 && damage.length > 0)
    return { labels, problems: [`${path} holds no labels; ${EXPECTED}. ${damage[0]}`] };
  return { labels, problems: [...summarise(damage), ...(failure ? [failure] : [])] };
}
