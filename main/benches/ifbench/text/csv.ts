/** Rows as Python's reader gives them: it forgives stray quotes, and a blank line is a row without fields. */
export function csvRows(text: string, delimiter: ',' | '\t'): string[][] {
  const rows: string[][] = [];
  let row: string[] = [];
  let field = '';
  let state: 'start' | 'plain' | 'quoted' | 'closed' = 'start';
  const isRowOpen = (): boolean => state !== 'start' || row.length > 0;
  for (let i = 0; i < text.length; i++) {
    const character = text[i]!;
    if (state === 'quoted') {
      if (character === '"') state = 'closed';
      else field += character;
    } else if (character === '"' && state !== 'plain') {
      if (state === 'closed') field += '"';
      state = 'quoted';
    } else if (character === delimiter) {
      row.push(field);
      [field, state] = ['', 'start'];
    } else if (character === '\n' || character === '\r') {
      if (text.startsWith('\r\n', i)) i++;
      rows.push(isRowOpen() ? [...row, field] : []);
      [row, field, state] = [[], '', 'start'];
    } else {
      field += character;
      state = 'plain';
    }
  }
  return isRowOpen() ? [...rows, [...row, field]] : rows;
}
