import { cpSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PACKAGE_ROOT } from '../../main/common/package';

export const fixture = (...parts) => join(PACKAGE_ROOT, 'test', 'fixtures', ...parts);
export const readJson = (...parts) => JSON.parse(readFileSync(join(...parts), 'utf8'));
export const scratch = () => mkdtempSync(join(process.env.INTRAWEIGHT_TEST_SCRATCH, 'case-'));

export function scratchFile(name, content, folder = scratch()) {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

/** A copy of a tiny checkpoint that a test may damage. */
export function copyOfTiny(name = 'llama', config = {}) {
  const folder = scratch();
  cpSync(fixture('tiny', name), folder, { recursive: true });
  if (Object.keys(config).length > 0)
    scratchFile('config.json', JSON.stringify({ ...readJson(folder, 'config.json'), ...config }), folder);
  return folder;
}
