// A release's stored files in a new place, and this version's commands and endpoints on them.
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import { expect, vi } from 'vitest';
import { program } from '../../../main/cli/program';
import { sha256 } from '../../../main/common/hash';
import { terminal } from '../../../main/harness/commands/terminal';
import { loadApi } from '../../../main/server/api';
import { entriesUnder } from '../clients';
import { fixture, readJson, scratch } from '../files';

const API = await loadApi();

export const filesIn = (folder) =>
  entriesUnder(folder).flatMap(({ path, isFile }) => (isFile ? relative(folder, path).replaceAll('\\', '/') : []));

export const hashesIn = (folder) =>
  Object.fromEntries(filesIn(folder).map((name) => [name, sha256(readFileSync(join(folder, name)))]));

/** Fills every file of a copy's original with nonsense, so that reading one shows. Returns a check that none is written. */
export function spoil(folder) {
  for (const name of filesIn(folder))
    if (basename(name) !== 'workspace.json') writeFileSync(join(folder, name), 'not to be read');
  const spoiled = hashesIn(folder);
  return () => expect(hashesIn(folder)).toEqual(spoiled);
}

/** For a copy, the fixture's paths are first made those of an original that exists. A graded run keeps its bytes, and so its labels. */
export function stage(version, isCopy) {
  const source = fixture('releases', version);
  const [stored, root] = [readJson(source, 'stored.json'), scratch()];
  cpSync(source, root, { recursive: true });
  if (!isCopy) return { stored, root, old: stored.root };
  const old = scratch();
  const graded = filesIn(root).flatMap((name) => /^(.*\/)completions\.json$/.exec(name)?.[1] ?? []);
  for (const name of filesIn(root).filter((one) => /\.(jsonl?|csv)$/.test(one))) {
    if (name.endsWith('traces.jsonl') || graded.some((folder) => name.startsWith(folder))) continue;
    const text = readFileSync(join(root, name), 'utf8');
    writeFileSync(join(root, name), text.replaceAll(stored.root, JSON.stringify(old).slice(1, -1)));
  }
  cpSync(root, old, { recursive: true });
  return { stored, root, old };
}

/** A command in this process, which is quicker than in its own. Gives its result, and throws its refusal. */
export async function command(...args) {
  const [result, note] = ['result', 'note'].map((method) => vi.spyOn(terminal, method).mockReturnValue(undefined));
  try {
    await program.parseAsync([...args, '--json'], { from: 'user' });
    return JSON.parse(JSON.stringify(result.mock.calls[0][1]));
  } finally {
    [result, note].forEach((spy) => spy.mockRestore());
  }
}

export const pageOf =
  (host) =>
  async (name, input = {}) =>
    API[name].handle(API[name].schema.parse(input), {
      host,
      signal: new AbortController().signal,
      emit: () => undefined,
      onProgress: () => undefined,
    });
