import type { SuiteDefinition } from '../../harness/single-turn/suite';
import { hubSettingsWith, readSettings } from '../../harness/workspace/settings';
import { DEFAULTS, QUICK, TITLE } from './presets';
import { type IfbenchRequest, ifbenchSchema } from './request';

export const IFBENCH: SuiteDefinition<IfbenchRequest> = {
  title: TITLE,
  schema: ifbenchSchema,
  defaults: DEFAULTS,
  quick: QUICK,
  // A reasoning model spends tokens before it answers.
  remote: { max_new_tokens: 4096 },
  async open(request, workspace, work) {
    const { ifbenchSuite } = await import('./suite');
    return ifbenchSuite(request, hubSettingsWith(await readSettings(workspace)), work);
  },
};
