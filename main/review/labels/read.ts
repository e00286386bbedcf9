// A file of labels: JSON Lines, or the CSV that an export gives. A bad label is reported, and spoils no other.
import { csvRows } from '../../common/csv';
import { messageOf, UserError } from '../../common/errors';
import { readText } from '../../common/files';
import { parseLoosely } from '../../common/loose';
import { damageOf, eachPiece, objectsIn, summarise } from '../rollouts/json-file';
import { isLabelTable, startOf } from '../rollouts/recognise';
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
  function take(value: unknown, place: string): void {
    try {
      labels.push(parseLoosely(labelSchema, value, place));
    } catch (error) {
      damage.push(`${messageOf(error)} It was left out.`);
    }
  }
  async function read(): Promise<void> {
    if (isLabelTable(await startOf(path))) {
      const text = await readText(path, 'file of labels', MAX_FILE_BYTES);
      for (const row of csvRows(text, path, { isHeader: isLabelHeader, problems: damage }))
        take(labelInRow(row), row.place);
      return;
    }
    await eachPiece(path, { maxBytes: MAX_FILE_BYTES }, (piece) => {
      const values = objectsIn(piece);
      if (!values) damage.push(damageOf(piece));
      for (const value of values ?? []) take(value, `Line ${piece.number} of ${path}`);
      return labels.length > 0 || damage.length < 1000;
    });
  }
  const failure = await read().catch((error: unknown) =>
    error instanceof UserError ? error.message : Promise.reject(error as Error),
  );
  if (labels.length === 0 && damage.length > 0)
    return { labels, problems: [`${path} holds no labels; ${EXPECTED}. ${damage[0]}`] };
  return { labels, problems: [...summarise(damage), ...(failure ? [failure] : [])] };
}
