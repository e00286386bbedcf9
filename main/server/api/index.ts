// The calls that the page makes. They change with the page, and are not for other programs.
import { loopApi } from './loop';
import { modelApi } from './model';

export const API = { ...modelApi, ...loopApi };

export type Api = typeof API;
