// Where gates, readouts and results go in a workspace, unless a command is told otherwise.
import { basename, extname, resolve } from 'node:path';
import { sha256 } from '../../common/hash';
import type { Bank } from './banks/bank';

export const LENS_FOLDER = 'lens';

export interface ModelName {
  model_id: string;
  revision?: string;
}

const safe = (text: string): string => text.replace(/[^\w.@-]|^\./g, '_').slice(-80);

export const modelLabel = ({ model_id, revision }: ModelName): string =>
  revision ? `${model_id}@${revision.replace('sha256:', '').slice(0, 7)}` : model_id;

/** A name for a path that no other path has. */
export const pathLabel = (path: string): string =>
  `${safe(basename(path, extname(path)))}-${sha256(resolve(path)).slice(0, 6)}`;

export const modelPlace = (model: ModelName): string[] => [LENS_FOLDER, safe(modelLabel(model))];

export const gatePlace = (model: ModelName, { family, sha256: digest }: Bank): string[] => [
  ...modelPlace(model),
  'gates',
  `${family.name}-${digest.slice(0, 7)}`,
];
