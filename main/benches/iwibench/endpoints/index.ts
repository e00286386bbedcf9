import { episodeApi } from './episode';
import { rolloutApi } from './rollout';
import { tasksApi } from './tasks';

export const endpoints = { ...episodeApi, ...rolloutApi, ...tasksApi };
