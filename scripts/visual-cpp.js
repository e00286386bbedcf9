// The Visual C++ runtime for a packaged app. ONNX Runtime links to it, and a clean Windows lacks it.
import { execFileSync } from 'node:child_process';
import { copyFileSync, existsSync, readdirSync } from 'node:fs';
import { basename, join } from 'node:path';

/** What onnxruntime.dll imports. The last exists only for x64. */
const LIBRARIES = ['msvcp140', 'msvcp140_1', 'msvcp140_atomic_wait', 'vcruntime140', 'vcruntime140_1'];

/** The tools that linked onnxruntime.dll. A runtime must be at least as new as they are. */
const OLDEST = '14.44';

const byVersion = new Intl.Collator('en', { numeric: true }).compare;
const namesIn = (folder) => (existsSync(folder) ? readdirSync(folder) : []);

const ADVICE =
  "Install Visual Studio's C++ build tools, or set VCToolsRedistDir to a folder such as VC\\Redist\\MSVC\\14.44.35112.";

/** Visual Studio's newest folder of the files that may be redistributed, which is named after its version. */
function redistFolder(env) {
  if (env.VCToolsRedistDir) return env.VCToolsRedistDir;
  const vswhere = join(env['ProgramFiles(x86)'] ?? '', 'Microsoft Visual Studio', 'Installer', 'vswhere.exe');
  const query = ['-latest', '-products', '*', '-utf8', '-property', 'installationPath'];
  const studio = existsSync(vswhere) ? execFileSync(vswhere, query, { encoding: 'utf8' }).trim() : '';
  const root = join(studio, 'VC', 'Redist', 'MSVC');
  const versions = namesIn(root).filter((name) => /^\d/.test(name));
  if (versions.length === 0) throw new Error(`Found no Visual C++ runtime to put in the app. ${ADVICE}`);
  return join(root, versions.toSorted(byVersion).at(-1));
}

/** Windows looks for an addon's libraries in the addon's own folder before the system's, so that is the one to give. */
export function copyVisualCpp(arch, folder, env = process.env) {
  const redist = redistFolder(env);
  if (byVersion(basename(redist), OLDEST) < 0)
    throw new Error(`Found the Visual C++ runtime ${basename(redist)}; expected ${OLDEST} or later. ${ADVICE}`);
  const crt = namesIn(join(redist, arch)).find((name) => /^Microsoft\.VC\d+\.CRT$/.test(name));
  for (const library of arch === 'x64' ? LIBRARIES : LIBRARIES.slice(0, -1)) {
    const file = join(redist, arch, crt ?? 'Microsoft.VC143.CRT', `${library}.dll`);
    if (!existsSync(file)) throw new Error(`Expected ${file}, which is not there. ${ADVICE}`);
    copyFileSync(file, join(folder, basename(file)));
  }
}
