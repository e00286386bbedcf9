import { writeAtomic } from '../../common/files';
import type { SuiteReport } from './report';

/** JSON Lines, a row a line. Each says what produced it. */
export function saveRows(path: string, { rows, scorer, request, model, patch_sha256 }: SuiteReport): Promise<void> {
  const from = { scorer, request, model_id: model.model_id, revision: model.revision, patch_sha256 };
  return writeAtomic(path, Buffer.concat(rows.map((row) => Buffer.from(`${JSON.stringify({ ...row, ...from })}\n`))));
}
