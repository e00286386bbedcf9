// Files that the user drops or picks. A browser's are copied to the host first.
import { post, randomId } from '../host/client';
import { desktop } from '../host/desktop';
import { useApp } from '../state/app';
import { importRollouts } from '../state/review-list';
import { fileName } from '../ui/format';
import { choose } from './choose';
import { openPath, useOpening, withProgress } from './open';

/** The files of a model or a rollout. Others in a dropped folder are not sent. */
const USEFUL = /^[^.].*\.(json|jsonl|safetensors|jinja|py|np[yz]|gz|parquet|zip)$/i;

/** In the Review view, whatever is dropped is imported there. */
const takePath = (path: string, name = fileName(path)): Promise<void> =>
  useApp.getState().view === 'review' ? importRollouts(path, { name }) : openPath(path, name);

async function upload(files: File[], folderName?: string, take = openPath): Promise<void> {
  const sent = folderName === undefined ? files : files.filter(({ name }) => USEFUL.test(name));
  if (sent.length === 0)
    throw new Error(
      `${folderName} has no file of a model or a rollout. Drop the folder that holds config.json or trajectory.jsonl, or a zip of many rollouts.`,
    );
  const batch = randomId();
  const total = sent.reduce((sum, { size }) => sum + size, 0);
  const places = await withProgress('Copying to the host', async (signal) => {
    const replies: { folder: string; path: string }[] = [];
    let done = 0;
    for (const file of sent) {
      useOpening.setState({ progress: { label: `Copying ${file.name}`, done, total, unit: 'bytes' } });
      const reply = await post(`/api/upload?${new URLSearchParams({ batch, name: file.name })}`, file, signal);
      replies.push((await reply.json()) as (typeof replies)[number]);
      done += file.size;
    }
    return replies;
  });
  // A script may come with the arrays that it loads.
  const main = places.filter(({ path }) => !/\.npy$/i.test(path));
  await (folderName === undefined && main.length === 1
    ? take(main[0]!.path)
    : take(places[0]!.folder, folderName ?? 'The dropped files'));
}

export async function chooseAndOpen(mode: 'file' | 'folder', title: string, take = openPath): Promise<void> {
  const choice = await choose({ mode, title });
  if (choice !== undefined) await (typeof choice === 'string' ? take(choice) : upload(choice, undefined, take));
}

async function filesIn(folder: FileSystemDirectoryEntry): Promise<File[]> {
  const reader = folder.createReader();
  const entries: FileSystemEntry[] = [];
  for (
    let some;
    (some = await new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject))).length > 0;
  )
    entries.push(...some);
  return Promise.all(
    entries
      .filter(({ isFile }) => isFile)
      .map((entry) => new Promise<File>((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject))),
  );
}

/** Call it during the drop event, after which the browser empties `data`. */
export async function openDropped(data: DataTransfer): Promise<void> {
  const files = [...data.files];
  const entry = data.items[0]?.webkitGetAsEntry();
  if (files.length === 0) return;
  if (desktop) await takePath(desktop.pathOf(files.find(({ name }) => !/\.npy$/i.test(name)) ?? files[0]!));
  else if (entry?.isDirectory) await upload(await filesIn(entry as FileSystemDirectoryEntry), entry.name, takePath);
  else await upload(files, undefined, takePath);
}
