// The remote model that judges answers, if the flags or the settings name one.
import { UserError } from '../../common/errors';
import { hubSettingsWith, readSettings } from '../workspace/settings';
import type { Workspace } from '../workspace/workspace';
import { endpointFrom, type ServerFlags } from './choose';
import { Remote } from './remote';
import type { Prices } from './usage';

/** A command's flags. They overrule the workspace's settings, and `judge: false` turns those off. */
export interface JudgeChoice extends ServerFlags<'judge'> {
  judge?: string | false;
}

/** Gives nothing if no judge was chosen. */
export async function chooseRemoteJudge(
  workspace: Workspace,
  { judge, judgeUrl: url, judgeApi: api }: JudgeChoice,
  prices: Prices | null = null,
): Promise<Remote | undefined> {
  const settings = await readSettings(workspace);
  const model = judge ?? settings.judge_model;
  if (!model && judge !== false && (url ?? api))
    throw new UserError('Found --judge-url or --judge-api without a judge. Name its model with --judge.');
  if (!model) return undefined;
  const endpoint = endpointFrom('judge', { model, url, api }, settings);
  const sampling = { model, effort: null, temperature: endpoint.api === 'chat' ? 0 : null };
  return new Remote(endpoint, sampling, prices, { proxy: hubSettingsWith(settings).proxy });
}
