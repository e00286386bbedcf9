// NumPy's .npz: a zip with an .npy for each array.
import { unzipSync, zipSync } from 'fflate';
import { messageOf, UserError } from '../common/errors';
import { formatBytes, oneLine, quote } from '../common/text';
import type { NdArray } from './array';
import { parseNpy, serializeNpy } from './npy';

const MAX_MEMBERS = 64;

/** `limit` is on its size, packed or not. */
export function parseNpz(bytes: Uint8Array, name: string, limit: number): Record<string, NdArray> {
  const refuse = (problem: string): UserError => new UserError(`${name} ${problem}. Save it with numpy.savez.`);
  const names = new Set<string>();
  let [total, members]: [number, Record<string, Uint8Array>] = [0, {}];
  try {
    members = unzipSync(bytes, {
      filter({ name: member, originalSize }) {
        if (!/^(?!__proto__)[\w-][\w.-]*\.npy$/.test(member))
          throw refuse(`holds ${quote(member)}; expected only .npy files, in no folder`);
        if (names.has(member)) throw refuse(`holds ${quote(member)} twice`);
        if (names.add(member).size > MAX_MEMBERS) throw refuse(`has over ${MAX_MEMBERS} arrays`);
        if (Math.max(bytes.length, (total += originalSize)) > limit) throw refuse(`holds over ${formatBytes(limit)}`);
        return true;
      },
    });
  } catch (error) {
    throw error instanceof UserError ? error : refuse(`is not a whole .npz (${oneLine(messageOf(error))})`);
  }
  return Object.fromEntries(
    Object.entries(members).map(([member, data]) => [member.slice(0, -4), parseNpy(data, `${member} in ${name}`)]),
  );
}

/** Equal arrays give equal bytes. */
export const serializeNpz = (arrays: Record<string, NdArray>, type: 'float32' | 'int64' = 'float32'): Uint8Array =>
  zipSync(
    Object.fromEntries(Object.entries(arrays).map(([name, array]) => [`${name}.npy`, serializeNpy(array, type)])),
    {
      mtime: new Date(2000, 0, 1),
    },
  );
