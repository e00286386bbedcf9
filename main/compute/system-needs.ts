// What ONNX Runtime's binaries need of the system. The system's loader doesn't say which need was unmet.
import { release } from 'node:os';
import { codeOf, messageOf, UserError } from '../common/errors';
import { oneLine } from '../common/text';

const BUILDS = ['linux x64', 'linux arm64', 'win32 x64', 'win32 arm64', 'darwin arm64'];

/** The kernel of macOS 14, which is the oldest that the libraries are built for. */
const OLDEST_DARWIN = 23;

interface System {
  platform: string;
  arch: string;
  /** The kernel's version. */
  release: string;
}

/** The error to show for one that loading the runtime gave. */
export function explainLoadFailure(
  error: unknown,
  system: System = { platform: process.platform, arch: process.arch, release: release() },
): unknown {
  const { platform, arch } = system;
  if (!BUILDS.includes(`${platform} ${arch}`))
    return new UserError(
      `ONNX Runtime has no build for ${platform} ${arch}; expected one of ${BUILDS.join(', ')}.` +
        (platform === 'darwin' ? ' On a Mac with Apple silicon, install the arm64 build of Node.' : ''),
    );
  if (codeOf(error) !== 'ERR_DLOPEN_FAILED') return error;

  const failed = `ONNX Runtime could not be loaded (${oneLine(messageOf(error))}).`;
  if (platform === 'win32')
    return new UserError(
      `${failed} It needs Microsoft's Visual C++ runtime, 14.44 or later. Install https://aka.ms/vs/17/release/vc_redist.${arch}.exe and try again.`,
    );
  const darwin = Number.parseInt(system.release, 10);
  if (platform === 'darwin' && darwin < OLDEST_DARWIN)
    return new UserError(
      `This is macOS ${darwin - 9}, and ONNX Runtime needs 14 or later. Update macOS to run models.`,
    );
  return new UserError(`${failed} Install any system library that is named there, or install Intraweight again.`);
}
