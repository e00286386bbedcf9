import { ArrowUp, File as FileIcon, Folder, FolderOpen, Upload } from 'lucide-react';
import { type FormEvent, useLayoutEffect, useRef, useState } from 'react';
import { formatBytes, formatCount } from '../../main/common/text';
import { PatchDamage } from '../damage/Reading';
import { call } from '../host/client';
import { useCall } from '../host/use-call';
import { useLiveScore } from '../state/live-score';
import { Button } from '../ui/Button';
import { Dialog } from '../ui/Dialog';
import { score } from '../ui/format';
import { Awaited, Empty } from '../ui/states';
import { type Picking, usePicking } from './choose';
import './files.css';

/** What is known of a patch that is about to leave the workbench. */
export function Verdict({ patch }: { patch: string }) {
  const reward = useLiveScore(({ score: live }) => (live?.provenance.patch_sha256 === patch ? live.reward : undefined));
  return (
    <div className="row spread">
      <PatchDamage patch={patch} />
      {reward !== undefined && <span className="figure muted">Live reward {score(reward)}</span>}
    </div>
  );
}

function Picker({ picking: { mode, title, name: suggested = '', ending = '', patch, settle } }: { picking: Picking }) {
  const [path, setPath] = useState(usePicking.getState().folder);
  const [typed, setTyped] = useState<string>();
  const [name, setName] = useState(suggested.slice(0, suggested.length - ending.length));
  const upload = useRef<HTMLInputElement>(null);
  const pathInput = useRef<HTMLInputElement>(null);
  const listing = useCall('browse', { path });
  const { folder, parent, entries = [] } = listing.data ?? {};
  const saving = mode === 'save';
  const fullName = name.toLowerCase().endsWith(ending)
    ? name.trim()
    : name.trim().replace(/\.(py|json)$/i, '') + ending;
  const existing = entries.find((entry) => entry.name.toLowerCase() === fullName.toLowerCase());
  // What has no ending is saved as a folder, and that replaces nothing.
  const replaces = existing && !existing.isFolder && ending !== '';
  const ready = folder !== undefined && !listing.loading && typed === undefined;
  // A folder can be opened before it is listed, or a click just after Enter would be lost.
  const unlisted = typed ?? (listing.loading && !saving ? path : undefined);
  const canConfirm = saving ? ready && name.trim() !== '' : ready || Boolean(unlisted?.trim());

  // Typing replaces the folder that is shown, even if it arrives after the dialog has opened.
  useLayoutEffect(() => {
    if (folder) usePicking.setState({ folder });
    const input = pathInput.current!;
    if (input === document.activeElement && input.value === folder) input.select();
  }, [folder]);

  const go = (to: string | undefined): void => {
    setTyped(undefined);
    setPath(to);
  };
  const goTyped = async ({ opensFolder = false } = {}): Promise<void> => {
    const found =
      unlisted === undefined || saving ? undefined : await call('browse', { path: unlisted }).catch(() => undefined);
    if (found) usePicking.setState({ folder: found.folder });
    if (found && (found.file || opensFolder)) settle(found.file ?? found.folder);
    else go(typed ?? path);
  };
  const confirm = (): unknown =>
    unlisted === undefined
      ? folder && settle(saving ? `${folder}/${fullName}` : folder)
      : goTyped({ opensFolder: true });
  /** A path in the name's place moves to its folder. */
  const rename = (text: string): void => {
    const [, leading, last] = /^(.*[/\\])?(.*)$/.exec(text)!;
    if (leading) go(/^([/\\~]|[a-z]:)/i.test(leading) ? leading : `${path ?? folder}/${leading}`);
    setName(last!);
  };
  const submitted = (job: () => unknown) => (event: FormEvent) => {
    event.preventDefault();
    job();
  };

  return (
    <Dialog label={title} className="picker" onClose={() => settle(undefined)}>
      <h2>{title}</h2>
      {patch && <Verdict patch={patch} />}
      <form className="row" onSubmit={submitted(goTyped)}>
        <input
          className="grow mono"
          aria-label="Path on the host"
          ref={pathInput}
          spellCheck={false}
          value={typed ?? folder ?? path ?? ''}
          onChange={(event) => setTyped(event.target.value)}
          onBlur={() => saving && typed !== undefined && go(typed)}
        />
        <Button
          icon={ArrowUp}
          label="Up one folder"
          disabled={folder !== undefined && parent === folder}
          onClick={() => go(parent)}
        />
      </form>
      <div className="picker-list">
        <Awaited query={listing} loading="Reading the folder">
          {({ more }) => (
            <>
              {entries.map((entry) => (
                <button
                  type="button"
                  key={entry.name}
                  className="list-row"
                  onClick={() => (entry.isFolder ? go(entry.path) : saving ? setName(entry.name) : settle(entry.path))}
                >
                  {entry.isFolder ? <Folder size={14} aria-hidden /> : <FileIcon size={14} aria-hidden />}
                  <span className="grow clipped">{entry.name}</span>
                  {!entry.isFolder && <span className="muted">{formatBytes(entry.bytes)}</span>}
                </button>
              ))}
              {more > 0 && <p className="padded muted">And {formatCount(more)} more. Type a path to reach one.</p>}
              {entries.length === 0 && <Empty icon={FolderOpen} title="This folder is empty" />}
            </>
          )}
        </Awaited>
      </div>
      <form className="row" onSubmit={submitted(confirm)}>
        {saving ? (
          <>
            {' '}
            <input
              className="grow"
              aria-label="File name"
              data-first
              onFocus={({ target }) => target.select()}
              value={name}
              onChange={(event) => rename(event.target.value)}
            />
            {!name.toLowerCase().endsWith(ending) && <code className="muted">{ending}</code>}
          </>
        ) : (
          <span className="grow">
            <Button icon={Upload} onClick={() => upload.current!.click()}>
              From this computer…
            </Button>
            <input
              ref={upload}
              type="file"
              multiple
              hidden
              aria-label="Files to upload"
              onChange={({ target: { files } }) => files?.length && settle([...files])}
            />
          </span>
        )}
        <Button onClick={() => settle(undefined)}>Cancel</Button>
        <Button type="submit" look={mode === 'file' ? 'plain' : 'primary'} disabled={!canConfirm}>
          {saving ? (replaces ? 'Replace' : 'Save') : 'Open this folder'}
        </Button>
      </form>
      {saving && existing && (
        <p className="caution">
          {fullName} is already here
          {replaces ? ', and will be replaced.' : '. Choose another name, unless it is an empty folder.'}
        </p>
      )}
    </Dialog>
  );
}

/** Stands in for the native dialogs in a browser. It shows the host's files, which may be on another machine. */
export function FilePicker() {
  const { picking } = usePicking();
  return picking ? <Picker picking={picking} /> : null;
}
