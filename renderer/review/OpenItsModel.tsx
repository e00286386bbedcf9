import { openModel, shortName, useApp } from '../state/app';
import type { Reviewed } from '../state/review';
import { Button } from '../ui/Button';
import { ProgressBar } from '../ui/states';

/** Why a rollout can't be replayed now, with the way out. */
export function OpenItsModel({ entry: { model_id: id, revision } }: Pick<Reviewed, 'entry'>) {
  const opening = useApp(({ status }) => status?.opening);
  if (id === null) return <p>It doesn't name its model.</p>;
  if (opening && !opening.error)
    return <ProgressBar progress={opening.progress ?? { label: `Opening ${shortName(opening.reference)}` }} />;
  if (id === 'local')
    return <p>It was made for a local checkpoint that isn't the open one. Open that model's folder first.</p>;
  const reference = revision === null ? id : `${id}@${revision}`;
  return (
    <>
      <p className="words">It was made for {id}, which isn't the open model.</p>
      <Button onClick={() => openModel(reference)}>Open that model</Button>
    </>
  );
}
