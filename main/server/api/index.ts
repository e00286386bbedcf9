// The calls that the page makes. They change with the page, and are not for other programs.
import { banksApi } from './banks';
import { circuitsApi } from './circuits';
import { draftsApi } from './drafts';
import { episodeApi } from './episode';
import { filesApi } from './files';
import { lessonsApi } from './lessons';
import { modelApi } from './model';
import { probeApi } from './probe';
import { recipesApi } from './recipes';
import { reviewApi } from './review';
import { reviewListApi } from './review-list';
import { rolloutApi } from './rollout';
import { sandboxApi } from './sandbox';
import { settingsApi } from './settings';
import { sideEffectsApi } from './side-effects';
import { tasksApi } from './tasks';
import { weightsApi, weightsBytesApi } from './weights';

export const API = {
  ...modelApi,
  ...settingsApi,
  ...filesApi,
  ...draftsApi,
  ...tasksApi,
  ...sandboxApi,
  ...recipesApi,
  ...episodeApi,
  ...rolloutApi,
  ...reviewListApi,
  ...reviewApi,
  ...circuitsApi,
  ...lessonsApi,
  ...sideEffectsApi,
  ...probeApi,
  ...banksApi,
  ...weightsApi,
};

/** These answer with plain bytes. */
export const BYTES_API = weightsBytesApi;

export type Api = typeof API;
export type BytesApi = typeof BYTES_API;
