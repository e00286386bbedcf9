// The two kinds of file that `torch.save` writes. Both keep each storage's bytes as they are, so tensors are read in place.
import { readSync } from 'node:fs';
import type { ZipFile } from 'yauzl';
import { messageOf, UserError } from '../common/errors';
import { withFile } from '../common/files';
import { clip, formatBytes, formatCount, oneLine, quote } from '../common/text';
import { openZip } from '../common/zip';
import { DTYPE_BYTES } from './dtype';
import { PickleProblem, readPickle } from './pickle';
import { refuseLfsPointer, type StoredTensor } from './safetensors';
import { type Extent, isOfAStateDict, Storage, tensorsOf } from './state-dict';

const MAX_PICKLE_BYTES = 100_000_000;
const WINDOW_BYTES = 1 << 16;
/** The first pickle of the older format. */
const MAGIC = 0x1950a86a20f9469cfc6cn;

/** Reads a part of a file from its start onward. */
class Cursor {
  private window = Buffer.alloc(0);
  private taken = 0;

  constructor(
    private readonly file: number,
    public position: number,
    private readonly end: number,
  ) {}

  take(count: number): Buffer {
    const start = this.position;
    if ((this.taken += count) > MAX_PICKLE_BYTES)
      throw new PickleProblem(`its pickle is over ${formatBytes(MAX_PICKLE_BYTES)}`);
    if (count > this.window.length && start + count <= this.end) {
      const bytes = Buffer.allocUnsafe(Math.min(Math.max(count, WINDOW_BYTES), this.end - start));
      this.window = bytes.subarray(0, readSync(this.file, bytes, 0, bytes.length, start));
    }
    if (count > this.window.length) throw new PickleProblem('it is cut short');
    const bytes = this.window.subarray(0, count);
    this.skip(count);
    return bytes;
  }

  skip(count: number): void {
    if ((this.position += count) > this.end) throw new PickleProblem('it is cut short');
    this.window = this.window.subarray(count);
  }
}

/** The next pickle. The storages that it refers to are added to `storages`. */
const unpickle = (cursor: Cursor, path: string, storages = new Map<string, Storage>()): unknown =>
  readPickle({
    take: (count) => cursor.take(count),
    checkName(name) {
      if (!isOfAStateDict(name))
        throw new UserError(
          `${path} asks Python for ${quote(name)}; expected only plain tensors. Nothing in it was run. If you trust it, load it in PyTorch and save its tensors as safetensors.`,
        );
    },
    external(id) {
      const storage = Storage.of(id);
      if (!storages.has(storage.key)) storages.set(storage.key, storage);
      return storage;
    },
  });

/** Before PyTorch 1.6: three pickles of preamble, the state dict, a list of its storages, and then each after its count. */
function readSequence(file: number, size: number, path: string): Map<string, StoredTensor> {
  const [cursor, storages] = [new Cursor(file, 0, size), new Map<string, Storage>()];
  const next = (): unknown => unpickle(cursor, path, storages);
  if (next() !== MAGIC) throw new PickleProblem('it is a pickle that torch.save did not write');
  const [, , stateDict, keys] = [next(), next(), next(), next()];
  if (!Array.isArray(keys)) throw new PickleProblem('it lacks the list of its storages');
  const extents = new Map<string, Extent>();
  for (const key of keys as unknown[]) {
    const storage = typeof key === 'string' && !extents.has(key) && storages.get(key);
    if (!storage) throw new PickleProblem('it lists a storage that no tensor has');
    const length = Number(cursor.take(8).readBigUInt64LE()) * DTYPE_BYTES[storage.dtype];
    extents.set(storage.key, { offset: cursor.position, length });
    cursor.skip(length);
  }
  return tensorsOf(stateDict, extents);
}

const MAX_MEMBERS = 100_000;

/** Where each member is, by its name within the archive's one folder. */
async function membersOf(zip: ZipFile): Promise<Map<string, Extent>> {
  if (zip.entryCount > MAX_MEMBERS) throw new PickleProblem(`it has over ${formatCount(MAX_MEMBERS)} parts`);
  const members = new Map<string, Extent>();
  for await (const entry of zip.eachEntry()) {
    const name = entry.fileNameRaw.toString().replace(/^[^/]*\//, '');
    if (name === 'constants.pkl') throw new PickleProblem('it is a TorchScript program');
    if (!/^(?:data\.pkl|byteorder|data\/.+)$/.test(name)) continue;
    if (entry.compressionMethod !== 0 || entry.isEncrypted())
      throw new PickleProblem(`its ${quote(name)} is compressed or encrypted, which torch.save never does`);
    if (members.has(name)) throw new PickleProblem(`it holds ${quote(name)} twice`);
    const { fileDataStart } = await zip.readLocalFileHeaderPromise(entry, { minimal: true });
    members.set(name, { offset: fileDataStart, length: entry.compressedSize });
  }
  return members;
}

/** Since PyTorch 1.6: a zip with the pickle in `data.pkl`, and each storage in `data/`. */
async function readArchive(file: number, path: string): Promise<Map<string, StoredTensor>> {
  let members: Map<string, Extent>;
  try {
    const zip = await openZip(path);
    members = await membersOf(zip).finally(() => zip.close());
  } catch (error) {
    if (error instanceof PickleProblem) throw error;
    throw new PickleProblem(`its zip is cut short or damaged (${oneLine(clip(messageOf(error), 120))})`);
  }
  const cursorOf = ({ offset, length }: Extent): Cursor => new Cursor(file, offset, offset + length);
  const [pickle, order] = [members.get('data.pkl'), members.get('byteorder')];
  if (!pickle) throw new PickleProblem('it is a zip without a data.pkl');
  if (order && cursorOf(order).take(3).toString() === 'big') throw new PickleProblem('its values are big-endian');
  const storages = [...members].filter(([name]) => name.startsWith('data/'));
  return tensorsOf(
    unpickle(cursorOf(pickle), path),
    new Map(storages.map(([name, extent]) => [name.slice('data/'.length), extent])),
  );
}

/** Where the tensors of a saved state dict are, without reading their values. Nothing that the file names is run. */
export const locateTorchTensors = (path: string): Promise<Map<string, StoredTensor>> =>
  withFile(path, async (file) => {
    const start = (await file.read(Buffer.alloc(8), 0, 8, 0)).buffer;
    const { size } = await file.stat();
    refuseLfsPointer(start, path);
    try {
      if (start.toString('latin1', 0, 4) === 'PK\x03\x04') return await readArchive(file.fd, path);
      if (start[0] === 0x80 && start[1]! >= 2 && start[1]! <= 5) return readSequence(file.fd, size, path);
      throw new PickleProblem('it starts as neither a zip nor a pickle');
    } catch (error) {
      if (!(error instanceof PickleProblem)) throw error;
      throw new UserError(
        `${path} is not a PyTorch file of tensors: ${error.message}. Fetch it again, or save the model with save_pretrained.`,
      );
    }
  });
