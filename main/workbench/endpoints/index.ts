import { changesApi } from './changes';
import { draftsApi } from './drafts';
import { filesApi } from './files';
import { jobsApi } from './jobs';
import { modelApi } from './model';
import { probeApi } from './probe';
import { recipesApi } from './recipes';
import { sandboxApi } from './sandbox';
import { settingsApi } from './settings';
import { solveApi } from './solve';
import { traceApi } from './trace';
import { weightsApi } from './weights';

export const endpoints = {
  ...changesApi,
  ...draftsApi,
  ...filesApi,
  ...jobsApi,
  ...modelApi,
  ...probeApi,
  ...recipesApi,
  ...sandboxApi,
  ...settingsApi,
  ...solveApi,
  ...traceApi,
  ...weightsApi,
};
