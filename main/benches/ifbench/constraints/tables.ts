// Tables of comma- or tab-separated values.
import { plural } from '../../../common/text';
import { pattern, SPACE, trim, WORD } from '../text/characters';
import { csvRows } from '../text/csv';
import { linesOf, unfenced } from '../text/prose';
import type { Constraints } from './constraint';
import { all, counted, every, exactly, lasting, shown, type ConstraintVerdict, verdict } from './verdict';

const FIELDS = 5;
const CITY_HEADER = 'ID,Country,City,Year,Count';
const SPECIAL = pattern()`[^${WORD}${SPACE}]`;

/** Tripling each quote makes the fields keep theirs. */
const rowsWithQuotes = (text: string, delimiter: ',' | '\t'): string[][] =>
  csvRows(text.replaceAll('"', '"""'), delimiter);

/** Each name may be quoted. */
function hasHeader(text: string, names: string[], divider: RegExp): ConstraintVerdict {
  const line = trim(text.split('\n', 1)[0]!);
  const found = line.split(divider);
  const passed = found.length === names.length && names.every((name, i) => [name, `"${name}"`].includes(found[i]!));
  return verdict(passed, `the first line ${shown(line)}`, `the columns ${names.join(', ')}`);
}

const areFull = (rows: string[][]): ConstraintVerdict =>
  every(rows, 'row', `${FIELDS} fields in each row`, (row) => row.length !== FIELDS && plural(row.length, 'field'));

function isQuotedSpecial(field: string): boolean {
  const line = field.split('\n', 1)[0]!;
  return line.startsWith('"') && SPECIAL.test(line.slice(1, line.lastIndexOf('"')));
}

const isQuoted = (field: string): boolean => trim(field).startsWith('"') && trim(field).endsWith('"');

/** A fence and blank lines are no part of a table. Only the whole reply tells where it is, so no verdict lasts. */
const ofTable =
  (rule: (text: string, asPublished: boolean) => ConstraintVerdict): Constraints[string] =>
  (_, asPublished) =>
  (text) =>
    lasting(rule(asPublished ? text : linesOf(unfenced(text)).join('\n'), asPublished), false);

export const test: Constraints = {
  'custom:csv_city': ofTable((text, asPublished) => {
    const rows = csvRows(text, ',');
    const header = rows[0]?.map(asPublished ? String : trim).join(',');
    return all([
      verdict(header === CITY_HEADER, `the header ${shown(header)}`, shown(CITY_HEADER)),
      counted(rows.length, exactly(8), 'row'),
      areFull(rows),
    ]);
  }),
  'custom:csv_special_character': ofTable((text, asPublished) => {
    const rows = rowsWithQuotes(text, ',');
    const special = rows.findIndex((row, i) => i > 0 && row.some(isQuotedSpecial));
    return all([
      hasHeader(text, ['ProductID', 'Category', 'Brand', 'Price', 'Stock'], /,[ \t]*/),
      counted(rows.length, exactly(15), 'row'),
      verdict(
        special > 0,
        special > 0 ? `one in row ${special + 1}` : 'none',
        'a quoted field with a special character',
      ),
      // Upstream stops reading at that field's row.
      areFull(asPublished ? rows.slice(0, special + 1) : rows),
    ]);
  }),
  'custom:csv_quotes': ofTable((text) => {
    const rows = rowsWithQuotes(text, '\t');
    return all([
      hasHeader(text, ['StudentID', 'Subject', 'Grade', 'Semester', 'Score'], /\t */),
      counted(rows.length, exactly(4), 'row'),
      areFull(rows),
      every(rows.flat(), 'field', 'every field in double quotes', (field) => !isQuoted(field) && shown(field)),
    ]);
  }),
};
