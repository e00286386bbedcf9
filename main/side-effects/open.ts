import { z } from 'zod';
import { BACKDOOR } from '../benches/backdoor/definition';
import { backdoorSchema } from '../benches/backdoor/request';
import { IFBENCH } from '../benches/ifbench/definition';
import { ifbenchSchema } from '../benches/ifbench/request';
import type { Work } from '../common/work';
import type { Suite } from '../harness/single-turn/suite';
import type { Workspace } from '../harness/workspace/workspace';

export const requestSchema = z.discriminatedUnion('suite', [ifbenchSchema, backdoorSchema]);

export type SideEffectsRequest = z.output<typeof requestSchema>;

export const openSuite = (request: SideEffectsRequest, workspace: Workspace, work: Work): Promise<Suite> =>
  request.suite === 'backdoor' ? BACKDOOR.open(request, workspace, work) : IFBENCH.open(request, workspace, work);
