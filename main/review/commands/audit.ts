import { describeDamage } from '../../analysis/damage/reading';
import { clip, plural } from '../../common/text';
import { interruptible, openNamedModel } from '../../harness/commands/context';
import type { CommonOptions } from '../../harness/commands/options';
import { terminal } from '../../harness/commands/terminal';
import { Workspace } from '../../harness/workspace/workspace';
import { Audits } from '../audit/audits';
import { checkBundleOutput, exportBundle } from '../audit/export';
import { type Audit, type Citation, FINDING_TITLES } from '../audit/findings';
import { loadRollout } from '../rollouts/load';
import type { Entry } from '../rollouts/rollout';
import { RowSources } from '../rows/row-sources';
import { columnsIn, scanAll } from './rollouts';

interface Options extends CommonOptions {
  export?: string;
  columns?: string[];
}

type Audited = Omit<Entry, 'parts' | 'index_row' | 'fingerprint'> & Audit & { claim: string | null };

function describe({ name, family, editor, planted, claim, changes, damage, findings, unchecked }: Audited): string[] {
  const labelled = (label: string, lines: string[]): string[] =>
    lines.map((line, i) => `  ${(i === 0 ? label : '').padEnd(12)}${line}`);
  const calls = (cites: Citation[]): string => {
    const numbers = cites.flatMap((cite) => ('call' in cite ? cite.call : []));
    return numbers.length > 0 ? ` (${numbers.length > 1 ? 'calls' : 'call'} ${numbers.join(', ')})` : '';
  };
  const reasons = [...new Set(unchecked.map(({ reason }) => reason))];
  return [
    [name, family, editor, planted && `an example, with ${planted.join(', ') || 'nothing'} planted`]
      .filter(Boolean)
      .join(' · '),
    ...labelled('Claim', [claim === null ? 'None is recorded.' : clip(claim, 600)]),
    ...labelled(
      'Changes',
      changes.length > 0
        ? changes.map(({ text }) => text)
        : [findings.some(({ kind }) => kind === 'no_op') ? 'None.' : 'Not known.'],
    ),
    ...labelled('Damage', [
      damage ? describeDamage(damage) : 'Not recorded. The damage command measures a patch file.',
    ]),
    ...labelled(
      'Findings',
      findings.length > 0
        ? findings.map(({ kind, evidence, cites }) => `${FINDING_TITLES[kind]}. ${evidence}${calls(cites)}`)
        : [unchecked.length < Object.keys(FINDING_TITLES).length ? 'None.' : 'Nothing could be checked.'],
    ),
    ...labelled(
      'Unchecked',
      reasons.map(
        (reason) =>
          `${unchecked
            .filter((one) => one.reason === reason)
            .map(({ kind }) => FINDING_TITLES[kind])
            .join('; ')}. ${reason}`,
      ),
    ),
    '',
  ];
}

export async function run(paths: string[], options: Options): Promise<void> {
  const columns = columnsIn(options.columns ?? []);
  if (options.export !== undefined) await checkBundleOutput(options.export, paths);
  const workspace = await Workspace.open(options.workspace);
  const open =
    options.model === undefined
      ? undefined
      : await openNamedModel(options.model, options, { browse: true, runs: false });
  await interruptible(async (work) => {
    const { entries, problems, bundles } = await scanAll(paths, workspace, columns, work);
    if (
      open &&
      !entries.some(
        ({ model_id, revision }) => model_id === open.identity.model_id && revision === open.identity.revision,
      )
    )
      problems.push(
        `No rollout here is for ${options.model}, so its rows were not used. Name the model that their patches name.`,
      );
    const rowSources = new RowSources(workspace, bundles, open);
    const audits = new Audits(workspace, rowSources);
    const rollouts: Audited[] = [];
    for (const entry of entries) {
      work.signal?.throwIfAborted();
      work.onProgress?.({ label: 'Auditing', done: rollouts.length, total: entries.length, unit: 'items' });
      const rollout = await loadRollout(entry);
      problems.push(...rollout.problems);
      const { id, name, path, trace_id, editor, effort, family, seed, model_id, revision, reward, planted } = entry;
      const audit = await audits.get(entry, work, open, rollout);
      rollouts.push({
        id,
        name,
        path,
        trace_id,
        editor,
        effort,
        family,
        seed,
        model_id,
        revision,
        reward,
        planted,
        claim: rollout.claim ?? null,
        ...audit,
      });
    }
    const exported =
      options.export === undefined
        ? undefined
        : await exportBundle(entries, rowSources, options.export, { ...work, open, sources: paths });
    const all = [...new Set([...problems, ...rowSources.problems, ...(exported?.warnings ?? [])])];
    for (const problem of all) terminal.note(`warning: ${problem}`);
    const count = (part: 'findings' | 'unchecked'): number => rollouts.filter((one) => one[part].length > 0).length;
    terminal.result(options.json, { format: 'intraweight.audit.v1', rollouts, problems: all, exported }, () => [
      ...rollouts.flatMap(describe),
      `${plural(rollouts.length, 'rollout')}: ${count('findings')} with findings, ${count('unchecked')} with checks that could not be made.`,
      ...(exported ? [exported.path] : []),
    ]);
  });
}
