import { RefreshCw, Trash2, X } from 'lucide-react';
import { plural } from '../../main/common/text';
import { call } from '../host/client';
import { useReviewer } from '../host/viewer';
import { importRollouts, refreshList, showDialog, type Source, useReviewList } from '../state/review-list';
import { attempt, Button } from '../ui/Button';
import { Select } from '../ui/Choice';
import { Dialog } from '../ui/Dialog';
import { fileName, timeAgo } from '../ui/format';

const close = (): void => showDialog(undefined);

function Columns({ path, index, columns }: Pick<Source, 'path' | 'columns'> & { index: NonNullable<Source['index']> }) {
  const { list, busy } = useReviewList();
  const { blind } = useReviewer();
  const mapping = Object.fromEntries(list!.indexFields.map((field) => [field, index.mapping[field] ?? '']));
  return (
    <>
      <p className="muted">
        Its index's columns were guessed by name.{' '}
        {blind ? 'To change one, switch Blind off.' : 'Change any that is wrong.'}
      </p>
      <div className="columns">
        {list!.indexFields.map((field) => (
          <div key={field} className="row spread">
            {field}
            <Select
              label={`The column for ${field}`}
              value={mapping[field]!}
              disabled={busy !== undefined || blind}
              options={[['', 'None'], ...index.columns.map((column) => [column, column] as const)]}
              onChange={(column) => attempt(() => importRollouts(path, { columns: { ...columns, [field]: column } }))}
            />
          </div>
        ))}
      </div>
    </>
  );
}

function SourceRow({
  source: { path, builtin, count, problems, index, columns, imported_at: when },
}: {
  source: Source;
}) {
  const name = builtin ? 'Examples' : fileName(path);
  return (
    <section aria-label={name}>
      <div className="row">
        <strong className="clipped" title={path}>
          {name}
        </strong>
        <span className="muted grow figure">
          {plural(count, 'rollout')}
          {!builtin && `, imported ${timeAgo(when)}`}
        </span>
        {!builtin && (
          <>
            <Button icon={RefreshCw} label={`Import ${name} again`} onClick={() => importRollouts(path)} />
            <Button
              icon={Trash2}
              label={`Take ${name} off the list. Its files and labels stay`}
              onClick={() => call('forgetRollouts', { path }).then(() => refreshList())}
            />
          </>
        )}
      </div>
      {problems.map((problem, i) => (
        <p key={i} className="bad words">
          {problem}
        </p>
      ))}
      {index && !builtin && <Columns path={path} index={index} columns={columns} />}
    </section>
  );
}

export function SourcesDialog() {
  const sources = useReviewList(({ list }) => list!.sources);
  return (
    <Dialog label="Sources" className="review-dialog" onClose={close}>
      <div className="bar">
        <h2>Sources</h2>
        <span className="grow muted clipped">
          Read where they lie, and never changed. This workspace's own runs are listed too.
        </span>
        <Button icon={X} label="Close" onClick={close} />
      </div>
      <div className="scroll sections" tabIndex={0} role="region" aria-label="What was imported">
        {sources.map((source) => (
          <SourceRow key={source.path} source={source} />
        ))}
      </div>
    </Dialog>
  );
}
