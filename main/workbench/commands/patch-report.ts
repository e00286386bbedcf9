import { resolve } from 'node:path';
import { UserError } from '../../common/errors';
import type { Heatmap } from '../../common/figures';
import { formatCount, formatNumber, formatShape, plural, quote } from '../../common/text';
import { work } from '../../harness/commands/context';
import { table, terminal } from '../../harness/commands/terminal';
import type { OpenModel } from '../../model/open';
import { describeChanges } from '../../patch/describe';
import type { Imported } from '../../patch/exchange/importer';
import { partNamingOf } from '../../patch/naming';
import { type ModuleChange, moduleChanges, overviewOf } from '../../patch/overview';
import { type Patch, type PatchRecord, patchRecord } from '../../patch/patch-file';

const ROWS_SHOWN = 12;
const ROWS_IN_JSON = 1000;
/** A patch of more tensors is summarised, unless its rows are asked for. */
const TENSORS_LISTED = 4;

export interface ReportOptions {
  json?: boolean;
  /** So many rows of each tensor. */
  rows?: number;
  /** Only the tensors with this in a name. */
  tensor?: string;
}

type Change = ReturnType<typeof describeChanges>[number] & ModuleChange;

const measuresOf = ({ relative_norm: norm, effective_rank: rank }: ModuleChange): string[] => [
  norm === null ? '' : `relative norm ${formatNumber(100 * norm, 3)}%`,
  rank === null ? '' : `effective rank ${formatNumber(rank, 3)}`,
];

const rowLines = (change: Change): string[] => [
  '',
  [`${change.aliases.join(' = ')} ${formatShape(change.shape)}`, ...measuresOf(change)].filter(Boolean).join(', '),
  ...table(
    change.rows.map(({ row, token, changed, l2 }) => [
      `row ${row}`,
      token === undefined ? '' : quote(token),
      plural(changed, 'value'),
      `L2 ${formatNumber(l2)}`,
    ]),
    '  ',
  ),
  ...(change.changed_rows > change.rows.length
    ? [`  and ${formatCount(change.changed_rows - change.rows.length)} more rows with smaller changes`]
    : []),
];

function gridLines({ title, rows, columns, values }: Heatmap): string[] {
  if (columns.labels.length === 0) return [];
  const body = values.map((row, i) => [
    rows.labels[i]!,
    ...row.map((one) => (one === null ? '-' : formatNumber(one, 3))),
  ]);
  return ['', title, ...table([[rows.name, ...columns.labels], ...body], '  ')];
}

function summaryLines(changes: readonly Change[]): string[] {
  const { norm, rank, others } = overviewOf(changes);
  return [
    ...gridLines(norm.heatmap),
    ...gridLines(rank.heatmap),
    ...(others.length > 0 ? ['', ...table(others.map((one) => [one.module, ...measuresOf(one)]))] : []),
    '',
    'To list rows, give `patch show` --rows N or --tensor NAME.',
  ];
}

/** The patch record, and what it changes: by layer and module, or with rows named by token. */
export async function reportPatch(
  { json, rows, tensor }: ReportOptions,
  record: PatchRecord,
  patch: Patch,
  model: OpenModel,
): Promise<void> {
  const naming = partNamingOf(model);
  const isWanted = (name: string): boolean =>
    [name, naming.tensor(name).short].some((one) => one.includes(tensor ?? ''));
  const shown = { ...patch, changes: patch.changes.filter((change) => change.tensor.aliases.some(isWanted)) };
  if (tensor !== undefined && shown.changes.length === 0)
    throw new UserError(
      `The patch changes no tensor with ${quote(tensor)} in its name. Leave out --tensor to see what it changes.`,
    );
  const modules = await moduleChanges(shown, model, work);
  const changes = describeChanges(shown, model, rows ?? (json ? ROWS_IN_JSON : ROWS_SHOWN)).map((change, i) =>
    Object.assign(change, modules[i]!),
  );
  const listsRows = rows !== undefined || tensor !== undefined || changes.length <= TENSORS_LISTED;
  terminal.result(json, { ...record, changes }, () => [
    ...table([
      ['file', `${record.path} (${record.format})`],
      ['model', `${record.model_id}@${record.revision}`],
      ['sha256', record.sha256],
      [
        'changes',
        `${plural(record.changed_parameters, 'value')} in ${plural(patch.changes.length, 'tensor')}, L2 ${formatNumber(record.l2)}, largest ${formatNumber(record.linf)}`,
      ],
    ]),
    ...(listsRows ? changes.flatMap(rowLines) : summaryLines(changes)),
  ]);
}

/** For a patch whose values had to be rounded to the model's dtype. `fields` join its record. */
export function reportImported(
  { json, out }: { json?: boolean; out: string },
  { roundingError, warnings: given }: Imported,
  patch: Patch,
  model: OpenModel,
  fields: object = {},
): Promise<void> {
  const loss = `Rounding to ${model.checkpoint.dtype} loses ${formatNumber(100 * roundingError, 3)}% of the change, by L2 norm.`;
  const warnings = roundingError > 1e-3 ? [...given, loss] : given;
  for (const warning of warnings) terminal.note(`warning: ${warning}`);
  const record = { ...patchRecord(patch, resolve(out), 0), ...fields, rounding_error: roundingError, warnings };
  return reportPatch({ json }, record, patch, model);
}
