import { draftsApi } from './drafts';
import { filesApi } from './files';
import { modelApi } from './model';
import { probeApi } from './probe';
import { recipesApi } from './recipes';
import { sandboxApi } from './sandbox';
import { settingsApi } from './settings';
import { weightsApi } from './weights';

export const endpoints = {
  ...draftsApi,
  ...filesApi,
  ...modelApi,
  ...probeApi,
  ...recipesApi,
  ...sandboxApi,
  ...settingsApi,
  ...weightsApi,
};
