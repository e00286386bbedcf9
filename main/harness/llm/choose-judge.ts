// The remote model that judges answers, if the flags or the settings name one.
import { UserError } from '../../common/errors';
import { hubSettingsWith, readSettings } from '../workspace/settings';
import type { Workspace } from '../workspace/workspace';
import type { LlmClient } from './client';
import { type Endpoint, endpointOf } from './endpoint';

/** A command's flags. They overrule the workspace's settings, and `judge: false` turns those off. */
export interface JudgeChoice {
  judge?: string | false;
  judgeUrl?: string;
  judgeApi?: Endpoint['api'];
}

/** Nothing, where no judge was chosen. */
export async function chooseJudgeClient(
  workspace: Workspace,
  { judge, judgeUrl, judgeApi }: JudgeChoice,
): Promise<LlmClient | undefined> {
  const settings = await readSettings(workspace);
  const model = judge ?? settings.judge_model;
  if (!model && judge !== false && (judgeUrl ?? judgeApi))
    throw new UserError('Found --judge-url or --judge-api without a judge. Name its model with --judge.');
  if (!model) return undefined;
  const url = judgeUrl ?? settings.judge_url;
  // A saved key is for the saved server.
  const saved = (url ?? '') === (settings.judge_url ?? '') ? settings.judge_key : undefined;
  const endpoint = endpointOf({
    model,
    url,
    api: judgeApi ?? (settings.judge_api || undefined),
    key: saved || process.env.INTRAWEIGHT_JUDGE_KEY,
  });
  // The HTTP client is slow to load, and most grades have no judge.
  const { LlmClient } = await import('./client');
  return new LlmClient(endpoint, { proxy: hubSettingsWith(settings).proxy });
}
