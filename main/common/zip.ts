import { createReadStream, read } from 'node:fs';
import type { Readable } from 'node:stream';
import type { ZipFile } from 'yauzl';
import { openFile } from './files';

/** The caller closes it. Its entries' names are left as bytes. */
export async function openZip(path: string): Promise<ZipFile> {
  const [{ default: yauzl }, file] = [await import('yauzl'), await openFile(path)];
  const { size } = await file.stat();
  // yauzl's own reader throws outside any promise, and so ends the process, when a damaged zip points past 2^53.
  class Reader extends yauzl.RandomAccessReader {
    override read(
      buffer: Buffer,
      offset: number,
      length: number,
      position: number,
      done: (error: Error | null) => void,
    ) {
      read(file.fd, buffer, offset, length, Math.min(position, size), done);
    }

    override _readStreamForRange(start: number, end: number): Readable {
      return createReadStream(path, { start, end: end - 1 });
    }

    override close(done: (error: Error | null) => void): void {
      file.close().then(() => done(null), done);
    }
  }
  return yauzl
    .fromRandomAccessReaderPromise(new Reader(), size, { autoClose: false, decodeStrings: false })
    .catch((error: unknown) => file.close().then(() => Promise.reject(error as Error)));
}
