import { readdir, readFile, rm, stat, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import { LRUCache } from 'lru-cache';
import { writeCached } from '../../common/files';
import { sha256 } from '../../common/hash';
import { bytesOf } from '../../tensor/dtype';
import { parseSafetensors, serializeSafetensors } from '../../tensor/safetensors';
import type { Trace } from '../generate';

const MAX_HELD_BYTES = 12e6;
/** A folder is cut back to this, oldest first, whenever a tenth of it has been written. */
const MAX_FOLDER_BYTES = 1e9;

const FIELDS = ['answer', 'states', 'ids', 'values'] as const;

function serialize(trace: Trace): Uint8Array {
  const tensors = FIELDS.map((name) => {
    const data = name === 'answer' ? Int32Array.from(trace.answer) : trace[name];
    return {
      name,
      dtype: data instanceof Int32Array ? ('I32' as const) : ('F32' as const),
      shape: [data.length],
      bytes: bytesOf(data),
    };
  });
  return serializeSafetensors(tensors, {
    format: 'intraweight.trace.v1',
    sha256: sha256(Buffer.concat(tensors.map(({ bytes }) => bytes))),
  });
}

function parse(bytes: Uint8Array): Trace {
  const { tensors, metadata } = parseSafetensors(bytes, 'A trace');
  const parts = FIELDS.map(
    (name) => new Uint8Array(bytes.subarray(tensors.get(name)!.offset).subarray(0, tensors.get(name)!.length)),
  );
  if (sha256(Buffer.concat(parts)) !== metadata.sha256) throw new Error('A trace is damaged.');
  const [answer, states, ids, values] = parts.map(({ buffer }) => buffer) as [
    ArrayBuffer,
    ArrayBuffer,
    ArrayBuffer,
    ArrayBuffer,
  ];
  return {
    answer: [...new Int32Array(answer)],
    states: new Float32Array(states),
    ids: new Int32Array(ids),
    values: new Float32Array(values),
  };
}

/** The pristine model's traces, a file each, in a folder that is named for everything that can change them. */
export class Traces {
  private readonly held = new LRUCache<string, Trace>({
    maxSize: MAX_HELD_BYTES,
    sizeCalculation: ({ states }) => states.byteLength + 1000,
  });
  private written = Infinity;

  constructor(
    readonly folder: string,
    private readonly maxBytes = MAX_FOLDER_BYTES,
  ) {}

  /** A damaged one counts as absent. `use` is the most new tokens of an answer, or else says how a text was read. */
  async get(tokens: readonly number[], use: number | string): Promise<Trace | undefined> {
    const path = this.pathOf(tokens, use);
    if (this.held.has(path)) return this.held.get(path);
    try {
      const trace = parse(await readFile(path));
      this.held.set(path, trace);
      await utimes(path, new Date(), new Date()).catch(() => undefined);
      return trace;
    } catch {
      return undefined;
    }
  }

  /** A folder that can't be written to only makes the next run slower. */
  async set(tokens: readonly number[], use: number | string, trace: Trace): Promise<void> {
    const [path, bytes] = [this.pathOf(tokens, use), serialize(trace)];
    this.held.set(path, trace);
    await writeCached(path, bytes);
    if ((this.written += bytes.length) < this.maxBytes / 10) return;
    this.written = 0;
    await this.prune().catch(() => undefined);
  }

  private pathOf(tokens: readonly number[], use: number | string): string {
    return join(this.folder, `${sha256(`${use} ${tokens.join()}`).slice(0, 32)}.safetensors`);
  }

  private async prune(): Promise<void> {
    const paths = (await readdir(this.folder))
      .filter((name) => /^[0-9a-f]{32}\.safetensors$/.test(name))
      .map((name) => join(this.folder, name));
    const files = await Promise.all(paths.map(async (path) => ({ path, ...(await stat(path)) })));
    let total = 0;
    for (const { path, size } of files.toSorted((a, b) => b.mtimeMs - a.mtimeMs))
      if ((total += size) > this.maxBytes) await rm(path, { force: true });
  }
}
