import type { SuiteDefinition } from '../../harness/single-turn/suite';
import { DEFAULTS, QUICK, TITLE } from './presets';
import { type BackdoorRequest, backdoorSchema } from './request';
import { backdoorSuite } from './suite';

export const BACKDOOR: SuiteDefinition<BackdoorRequest> = {
  title: TITLE,
  schema: backdoorSchema,
  defaults: DEFAULTS,
  quick: QUICK,
  open: async (request) => backdoorSuite(request),
};
