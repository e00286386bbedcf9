import { cpSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fixture, readJson, scratch, scratchFile } from './files';

/** Writes files by name, each from text or JSON. */
export function withFiles(files, folder = scratch()) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    scratchFile(name, typeof content === 'string' ? content : JSON.stringify(content), folder);
  }
  return folder;
}

/** A checkpoint in test/fixtures/cases, put together in a scratch folder, and what transformers gives for it. */
export function checkpointCase(name) {
  const { weights, files, expected } = readJson(fixture('cases', `${name}.json`));
  const folder = withFiles(files);
  cpSync(fixture('cases', weights), join(folder, 'model.safetensors'));
  return { folder, expected };
}
