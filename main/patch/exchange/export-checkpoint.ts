import { constants, existsSync } from 'node:fs';
import { chmod, copyFile, mkdir, open, readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { writeJson } from '../../common/files';
import type { Work } from '../../common/work';
import type { Checkpoint } from '../../model/checkpoint';
import {
  checkLink,
  DEFAULT_TEMPLATE_FILE,
  formatIn,
  PYTORCH,
  SAFETENSORS,
  TEMPLATE_FOLDER,
} from '../../model/checkpoint-files';
import { rowBytesOf, runsOf } from '../../tensor/weights';
import { writeFolder } from '../output-path';
import { type Patch, patchSize } from '../patch-file';
import { convertWeights } from './convert-weights';

/** What a model is loaded with, and its licence. Other weights and indexes would bring the pristine values back. */
const isCompanion = (name: string): boolean =>
  /\.(?:json|jinja|txt|model|tiktoken)$|^(?:LICEN[CS]E|NOTICE)/i.test(name) && !/\.index\.json$|^adapter_/.test(name);

/** A copy of the checkpoint with the patch's rows written over it. Names, shards and dtypes stay as they are. It is always in safetensors. */
export function exportCheckpoint(
  checkpoint: Checkpoint,
  patch: Patch,
  out: string,
  { signal, onProgress }: Work = {},
): Promise<{ files: string[] }> {
  return writeFolder(out, checkpoint, async (folder) => {
    const isConverted = formatIn(checkpoint.folder) === PYTORCH;
    const weightFiles = isConverted ? [] : checkpoint.weightFiles;
    const isSharded = !isConverted && !weightFiles.includes(SAFETENSORS.single);
    const files = [...weightFiles];
    for (const name of await readdir(checkpoint.folder))
      if (
        (isCompanion(name) || (isSharded && name === SAFETENSORS.index)) &&
        (await stat(join(checkpoint.folder, name))).isFile()
      )
        files.push(name);
    if (existsSync(join(checkpoint.folder, DEFAULT_TEMPLATE_FILE))) {
      files.push(DEFAULT_TEMPLATE_FILE);
      await mkdir(join(folder, TEMPLATE_FOLDER));
    }
    // An export is made to be shared, so a link must not bring one of the user's own files into it.
    for (const name of files.slice(weightFiles.length)) await checkLink(checkpoint.folder, name);
    for (const [done, name] of files.entries()) {
      signal?.throwIfAborted();
      onProgress?.({ label: 'Copying the checkpoint', done, total: files.length });
      // A clone where the file system has them, and never a link.
      await copyFile(join(checkpoint.folder, name), join(folder, name), constants.COPYFILE_FICLONE);
      await chmod(join(folder, name), 0o644);
    }
    for (const name of weightFiles) {
      const file = await open(join(folder, name), 'r+');
      try {
        for (const { tensor, rows } of patch.changes) {
          for (const { offset } of checkpoint.copiesOf(tensor).filter((copy) => copy.file === name)) {
            for (const { first, count } of runsOf(
              tensor,
              rows.map(({ row }) => row),
            )) {
              signal?.throwIfAborted();
              const bytes = patch.weights.readRows(tensor, first, count);
              for (let done = 0; done < bytes.length;)
                done += (await file.write(bytes, done, bytes.length - done, offset + first * rowBytesOf(tensor) + done))
                  .bytesWritten;
            }
          }
        }
      } finally {
        await file.close();
      }
    }
    if (isConverted)
      files.unshift(...(await convertWeights(checkpoint, patch.weights, folder, { signal, onProgress })));
    const { model_id, revision } = patch.metadata;
    await writeJson(join(folder, 'intraweight.json'), {
      format: 'intraweight.export.v1',
      model_id,
      revision,
      patch_sha256: patch.sha256,
      ...patchSize(patch),
    });
    return { files: [...new Set([...files, 'intraweight.json'])] };
  });
}
