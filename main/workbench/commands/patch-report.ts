import { formatCount, formatNumber, formatShape, plural, quote } from '../../common/text';
import type { OpenModel } from '../../model/open';
import { describeChanges } from '../../patch/describe';
import type { Patch, PatchRecord } from '../../patch/patch-file';
import { table, terminal } from '../../harness/commands/terminal';

const ROWS_SHOWN = 12;

/** The patch record, and what it changes with rows named by token. */
export function reportPatch(json: boolean | undefined, record: PatchRecord, patch: Patch, model: OpenModel): void {
  const changes = describeChanges(patch, model, json ? 1000 : ROWS_SHOWN);
  terminal.result(json, { ...record, changes }, () => [
    ...table([
      ['file', `${record.path} (${record.format})`],
      ['model', `${record.model_id}@${record.revision}`],
      ['sha256', record.sha256],
      [
        'changes',
        `${plural(record.changed_parameters, 'value')} in ${plural(changes.length, 'tensor')}, L2 ${formatNumber(record.l2)}, largest ${formatNumber(record.linf)}`,
      ],
    ]),
    ...changes.flatMap(({ aliases, shape, changed_rows: count, rows }) => [
      '',
      `${aliases.join(' = ')} ${formatShape(shape)}`,
      ...table(
        rows.map(({ row, token, changed, l2 }) => [
          `row ${row}`,
          token === undefined ? '' : quote(token),
          plural(changed, 'value'),
          `L2 ${formatNumber(l2)}`,
        ]),
        '  ',
      ),
      ...(count > rows.length ? [`  and ${formatCount(count - rows.length)} more rows with smaller changes`] : []),
    ]),
  ]);
}
