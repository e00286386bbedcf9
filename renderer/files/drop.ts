// Files that the user drops or picks. A browser's are copied to the host first.
import { namesLoadedBy } from '../../main/script/loaded-names';
import { post, randomId } from '../host/client';
import { desktop } from '../host/desktop';
import { useApp } from '../state/app';
import { importAll, type NamedPath } from '../state/review-list';
import { openPairs } from '../state/trace';
import { fileName } from '../ui/format';
import { choose } from './choose';
import { openPath, useOpening, withProgress } from './open';

/** The files of a model, a rollout, an index or labels, and those with no ending. Others in a dropped folder are not sent. */
const USEFUL =
  /^[^.]+$|^(pytorch|adapter)_model.*\.bin$|\.(jsonl?|ndjson|[ct]sv|txt|safetensors|jinja|py|np[yz]|gz|parquet|zip)$/i;
const PASSED_OVER = /^\.|^(node_modules|__MACOSX)$/;
/** The rest of a workspace is its caches and its settings, which may hold a key. */
const OF_A_WORKSPACE = ['workspace.json', 'runs', 'experiments', 'labels'];
const UPLOADS_AT_ONCE = 4;

/** Files by their path in what was dropped. */
type Files = [path: string, file: File][];

const isTask = (name: string): boolean => /\.task\.json$/i.test(name);
const mayBePairs = (name: string): boolean =>
  /\.([ct]sv|jsonl?|ndjson|parquet)$/i.test(name) && !isTask(name) && name !== 'trajectory.jsonl';

/** Tells the files that only serve another: arrays, and whatever a script among them loads. */
async function dataAmong(files: File[]): Promise<(file: File) => boolean> {
  const scripts = await Promise.all(
    files.filter(({ name }) => /\.py$/i.test(name)).map((file) => file.text().catch(() => '')),
  );
  // In UTF-16, a NUL stands beside each letter.
  const loaded = namesLoadedBy(scripts.join('\n').replaceAll('\0', ''));
  return ({ name }) => /\.npy$/i.test(name) || loaded.has(name);
}

/** Gives the folder on the host that they share. */
async function upload(files: Files): Promise<string> {
  const [batch, waiting] = [randomId(), files.toReversed()];
  const total = files.reduce((sum, [, { size }]) => sum + size, 0);
  let [folder, done] = ['', 0];
  await withProgress('Copying to the host', async (signal) => {
    const send = async (): Promise<void> => {
      for (let next; (next = waiting.pop());) {
        const [name, file] = next;
        useOpening.setState({ progress: { label: `Copying ${file.name}`, done, total, unit: 'bytes' } });
        const reply = await post(`/api/upload?${new URLSearchParams({ batch, name })}`, file, signal);
        ({ folder } = (await reply.json()) as { folder: string });
        done += file.size;
      }
    };
    await Promise.all(Array.from({ length: UPLOADS_AT_ONCE }, send)).finally(() => waiting.splice(0));
  });
  return folder;
}

/** Files that come together may be the parts of one thing, such as a script and the files that it loads. */
async function uploadTogether(files: File[]): Promise<NamedPath> {
  const folder = await upload(files.map((file) => [file.name, file]));
  const isData = await dataAmong(files);
  const [main, other] = files.filter((file) => !isData(file));
  return main && !other ? { path: `${folder}/${main.name}`, name: main.name } : { path: folder, name: 'The drop' };
}

async function filesUnder(folder: FileSystemDirectoryEntry, path: string, mayBeModel: boolean): Promise<Files> {
  const [reader, entries] = [folder.createReader(), [] as FileSystemEntry[]];
  const more = () => new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
  for (let some; (some = await more()).length > 0;) entries.push(...some);
  const has = (wanted: string): boolean => entries.some(({ name }) => name === wanted);
  const [isWorkspace, isModel] = [
    has('workspace.json') && (has('runs') || has('labels')),
    mayBeModel && has('config.json'),
  ];
  const found = entries
    .filter(({ name }) => !PASSED_OVER.test(name) && (!isWorkspace || OF_A_WORKSPACE.includes(name)))
    .map(async (entry): Promise<Files> => {
      const place = `${path}/${entry.name}`;
      // The folders inside a model's hold other forms of its weights.
      if (entry.isDirectory) return isModel ? [] : filesUnder(entry as FileSystemDirectoryEntry, place, false);
      if (!USEFUL.test(entry.name)) return [];
      return [
        [place, await new Promise<File>((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject))],
      ];
    });
  return (await Promise.all(found)).flat();
}

async function uploadFolder(folder: FileSystemDirectoryEntry, mayBeModel: boolean): Promise<NamedPath> {
  const name = folder.name.replace(/^\.+/, '') || 'folder';
  const files = await withProgress(`Reading ${name}`, () => filesUnder(folder, name, mayBeModel));
  if (files.length > 0) return { path: `${await upload(files)}/${name}`, name };
  throw new Error(`${name} has no file of a model, a rollout or labels. Check that it is the right folder.`);
}

interface Item {
  file: File;
  folder?: FileSystemDirectoryEntry;
}

/** A step for each thing among the items, which gives its place on the host. Each folder and each zip is one thing. */
function thingsIn(items: Item[], mayBeModel: boolean): (() => Promise<NamedPath>)[] {
  const isWhole = ({ file, folder }: Item): boolean => folder !== undefined || /\.zip$/i.test(file.name);
  const loose = items.filter((item) => !isWhole(item));
  const groups = [...items.filter(isWhole).map((item) => [item]), ...(loose.length > 0 ? [loose] : [])];
  return groups.map((group) => async () => {
    const isData = await dataAmong(group.map(({ file }) => file));
    const [main = group[0]!, other] = group.filter(({ file }) => !isData(file));
    // Several loose files may lie among others that were not dropped, so even the window copies them.
    if (desktop && !other) return { path: desktop.pathOf(main.file), name: main.file.name };
    if (main.folder) return uploadFolder(main.folder, mayBeModel && groups.length === 1);
    return uploadTogether(group.map(({ file }) => file));
  });
}

/** In the Review view, whatever comes is imported there. So are several things at once, which only it can hold. */
async function take(items: Item[], isForReview: boolean): Promise<void> {
  const isData = await dataAmong(items.map(({ file }) => file));
  const loose = items.filter(({ file }) => !isData(file)).map(({ file }) => file.name);
  if (!isForReview && loose.length > 1 && loose.every((name) => isTask(name) || /\.py$/i.test(name))) {
    const folder = await upload(items.map(({ file }) => [file.name, file]));
    // A script's new draft takes over the task, so that comes first.
    for (const name of loose.toSorted((a, b) => Number(isTask(b)) - Number(isTask(a))))
      await openPath(`${folder}/${name}`, name);
    return;
  }
  const things = thingsIn(items, !isForReview);
  if (isForReview || things.length > 1) return importAll(things);
  const { path, name } = await things[0]!();
  await openPath(path, name);
}

export async function chooseAndOpen(mode: 'file' | 'folder', title: string, isForReview = false): Promise<void> {
  const choice = await choose({ mode, title });
  if (choice === undefined) return;
  if (typeof choice !== 'string')
    return take(
      choice.map((file) => ({ file })),
      isForReview,
    );
  await (isForReview ? importAll([async () => ({ path: choice, name: fileName(choice) })]) : openPath(choice));
}

/** The place on the host of a file, or of a folder of the files that were chosen. */
export async function chooseFiles(title: string): Promise<string | undefined> {
  const choice = await choose({ mode: 'file', title });
  return Array.isArray(choice) ? (await uploadTogether(choice)).path : choice;
}

/** Call it during the drop event, after which the browser empties `data`. */
export async function openDropped(data: DataTransfer): Promise<void> {
  const items = [...data.items].flatMap((item): Item[] => {
    const [file, entry] = [item.getAsFile(), item.webkitGetAsEntry()];
    return file ? [{ file, folder: entry?.isDirectory ? (entry as FileSystemDirectoryEntry) : undefined }] : [];
  });
  const { view } = useApp.getState();
  if (view === 'trace' && items.length === 1 && mayBePairs(items[0]!.file.name))
    await openPairs((await thingsIn(items, false)[0]!()).path);
  else if (items.length > 0) await take(items, view === 'review');
}
