import { extname, resolve } from 'node:path';
import { UserError } from '../../common/errors';
import { isInside, realPlace, writeAtomic } from '../../common/files';
import { plural, quote } from '../../common/text';
import { work } from '../../harness/commands/context';
import { table, terminal } from '../../harness/commands/terminal';
import { Workspace } from '../../harness/workspace/workspace';
import { checkOutside } from '../../patch/output-path';
import { Audits } from '../audit/audits';
import { EXAMPLES_PATH } from '../audit/examples';
import { agreement, agreementTable } from '../labels/agreement';
import { EXPORT_FORMATS, type ExportFormat, exportLabels } from '../labels/export';
import { Labels, type Merged } from '../labels/labels';
import { reviewOf } from '../labels/report';
import { Library } from '../rollouts/library';
import { RowSources } from '../rows/row-sources';

interface Options {
  merge?: string[];
  out?: string;
  workspace?: string;
  json?: boolean;
}

/** An export holds only the latest labels, so it must never replace a file that holds them all. */
async function formatOf(out: string, kept: readonly string[]): Promise<ExportFormat> {
  const format = EXPORT_FORMATS.find((one) => extname(out).toLowerCase() === `.${one}`);
  if (!format) throw new UserError(`--out got ${quote(out)}; expected a name that ends in .jsonl, .csv or .html.`);
  for (const path of kept)
    if (isInside(await realPlace(resolve(path)), await realPlace(resolve(out))))
      throw new UserError(`--out would write in ${path}, which labels are read from. Choose another place.`);
  await checkOutside(resolve(out), '--out');
  return format;
}

export async function run({ merge = [], out, workspace: folder, json }: Options): Promise<void> {
  const workspace = await Workspace.open(folder);
  const format = out === undefined ? undefined : await formatOf(out, [workspace.path('labels'), ...merge]);
  const library = new Library(workspace, { examples: EXAMPLES_PATH });
  const store = new Labels(workspace, { lastEntries: () => library.entries(work) });
  const merged: (Merged & { path: string })[] = [];
  for (const path of merge) merged.push({ path, ...(await store.merge(path)) });
  const { labels, problems: damage } = await store.all();
  const problems = [...merged.flatMap((one) => one.problems), ...damage];
  for (const problem of problems) terminal.note(`warning: ${problem}`);

  const file = out && resolve(out);
  if (file && format) {
    const bundles = (await library.sources()).flatMap((source) => source.bundles);
    const audits = new Audits(workspace, new RowSources(workspace, bundles));
    await writeAtomic(file, exportLabels(format, await reviewOf({ library, labels: store, audits }, work)));
  }

  const agreed = agreement(labels);
  const entries = agreed.disagreements.length > 0 && !json ? await library.entries(work) : [];
  const names = new Map(entries.map(({ id, name }) => [id, name]));
  const disagreements = agreed.disagreements.map(({ rollout, verdicts }) => [
    names.get(rollout) ?? `${rollout} (not imported here)`,
    verdicts.map(({ reviewer, verdict }) => `${reviewer}: ${verdict}`).join(', '),
  ]);
  const rollouts = new Set(labels.map(({ rollout }) => rollout)).size;
  const changed = labels.filter((label) => label.changed).length;
  terminal.result(json, { labels, agreement: agreed, merged, problems, file }, () => [
    ...merged.map(({ path, added, known, notes = [] }) =>
      [`${path}: ${plural(added, 'new label')}, ${known} here already.`, ...notes].join(' '),
    ),
    ...(labels.length > 0
      ? [`${plural(labels.length, 'label')} on ${plural(rollouts, 'rollout')}.`, '', ...table(agreementTable(agreed))]
      : [`${workspace.root} has no labels. Give some in the Review view, or take in someone's with --merge.`]),
    ...(changed > 0 ? ['', `${plural(changed, 'label')} on a rollout that has changed since.`] : []),
    ...(disagreements.length > 0 ? ['', 'Disagreements', ...table(disagreements, '  ')] : []),
    ...(file ? ['', file] : []),
  ]);
}
