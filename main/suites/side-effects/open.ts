import type { Work } from '../../common/work';
import { hubSettingsWith, readSettings } from '../../workspace/settings';
import type { Workspace } from '../../workspace/workspace';
import { backdoorSuite } from '../backdoor/suite';
import type { SuiteRequest } from './request';
import type { Suite } from './suite';

export async function openSuite(request: SuiteRequest, workspace: Workspace, work: Work): Promise<Suite> {
  if (request.suite === 'backdoor') return backdoorSuite(request);
  const { ifbenchSuite } = await import('../ifbench/suite');
  return ifbenchSuite(request, hubSettingsWith(await readSettings(workspace)), work);
}
