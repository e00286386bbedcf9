// The rollouts in the paths that a command was given.
import { dirname } from 'node:path';
import { UserError } from '../../common/errors';
import { plural, quote } from '../../common/text';
import type { Work } from '../../common/work';
import { isWorkspace, type Workspace } from '../../harness/workspace/workspace';
import { distinct, hashFile } from '../rollouts/identity';
import type { Entry } from '../rollouts/rollout';
import { type Columns, INDEX_FIELDS, scan } from '../rollouts/scan';

export function columnsIn(pairs: readonly string[]): Columns {
  const columns: Columns = {};
  for (const pair of pairs.flatMap((one) => one.split(/,(?=\w+=)/))) {
    const [, name, column] = /^(\w+)=(.*)$/.exec(pair) ?? [];
    const field = INDEX_FIELDS.find((one) => one === name);
    if (!field)
      throw new UserError(
        `--columns got ${quote(pair)}; expected field=column, where the field is one of ${INDEX_FIELDS.join(', ')}.`,
      );
    if (field in columns) throw new UserError(`--columns names ${field} twice; a field has one column. Leave one out.`);
    columns[field] = column;
  }
  return columns;
}

export async function scanAll(paths: readonly string[], workspace: Workspace, columns: Columns, work: Work) {
  const [entries, problems, bundles] = [[] as Entry[], [] as string[], [] as string[]];
  let hasIndex = false;
  for (const path of paths) {
    try {
      const found = await scan(path, { unpackInto: workspace.path('cache', 'unpacked'), columns }, work);
      for (const entry of found.entries) entries.push(entry);
      problems.push(...found.problems);
      problems.push(
        ...found.labels
          .filter((file) => !isWorkspace(dirname(dirname(file))))
          .map((file) => `${file} holds labels, not rollouts. Take it in with \`labels --merge\`.`),
      );
      bundles.push(...found.bundles);
      hasIndex ||= found.index !== undefined;
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      problems.push(error.message);
    }
  }
  if (entries.length === 0)
    throw new UserError(
      problems[0] === undefined
        ? `Found no rollout in ${paths.join(', ')}; expected run folders, Verifiers traces, patches or an index of rollouts.`
        : problems[0] + (problems.length > 1 ? ` (And ${plural(problems.length - 1, 'more problem')}.)` : ''),
    );
  if (!hasIndex && Object.keys(columns).length > 0)
    problems.push(`--columns was not used, since ${paths.join(', ')} holds no index. Name the index's file itself.`);
  return { entries: await distinct(entries, (path) => hashFile(path, work.signal)), problems, bundles };
}
