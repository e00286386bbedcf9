// The inspector, the probe or a trace, on a rollout's weights as they were at the chosen call.
import { useEffect } from 'react';
import { plural } from '../../main/common/text';
import { useCall } from '../host/use-call';
import { ProbeView } from '../probe/ProbeView';
import { SandboxOnly } from '../shell/gates';
import { type ModelInfo, useApp } from '../state/app';
import { RecordedWeights } from '../state/inspected';
import { hasItsModel, type Reviewed, useReview } from '../state/review';
import { Failure, Loading } from '../ui/states';
import { focusOn, useInspector } from '../weights/store';
import { WeightsView } from '../weights/WeightsView';
import { ChangedAnswers } from './ChangedAnswers';
import { OpenItsModel } from './OpenItsModel';
import { callAt } from './Timeline';

interface Props {
  rollout: Reviewed;
  view: 'weights' | 'probe' | 'trace';
}

function AtCall({ rollout, view, model }: Props & { model: ModelInfo }) {
  const step = useReview((state) => state.step);
  const calls = useReview((state) => state.calls ?? 0);
  const { id, parts } = rollout.entry;
  const { data, error, retry, loading } = useCall('weightsAt', { id, call: step ?? (parts.patch ? null : calls) });
  const touched = callAt(rollout, step)?.slice;
  const changed = data?.patch.tensors;
  useEffect(() => {
    const tensor = model.tensors.find(({ aliases }) => aliases.includes(touched?.tensor ?? ''));
    if (tensor) return focusOn(tensor.name, touched!.selection);
    // It opens on something that the patch changed, unless it is already there.
    const { tensor: shown, block } = useInspector.getState();
    if (!changed?.[0] || (block && changed.some(({ name }) => name === shown))) return;
    const [{ name, rows }] = changed;
    const { shape } = model.tensors.find((one) => one.name === name)!;
    focusOn(name, rows[0] !== undefined && shape.length === 2 ? [rows[0], [0, shape[1]!]] : undefined);
  }, [touched, changed, model]);
  if (error) return <Failure title="These weights can't be shown" message={error} retry={retry} />;
  if (!data) return <Loading>Replaying the calls</Loading>;
  return (
    <RecordedWeights value={data.patch}>
      {data.guessed > 0 && (
        <p className="banner">
          These weights rest on {plural(data.guessed, 'guess', 'guesses')} at a handle, which the patch doesn't confirm.
        </p>
      )}
      <div className="grow review-body" aria-busy={loading} data-weights={data.patch.sha256}>
        {view === 'weights' && <WeightsView model={model} />}
        {view === 'probe' && <ProbeView model={model} />}
        {view === 'trace' && <ChangedAnswers id={id} patch={data.patch.sha256} />}
      </div>
    </RecordedWeights>
  );
}

export function Inspecting(props: Props) {
  const hasModel = useApp(({ model }) => hasItsModel(undefined, model));
  if (hasModel) return <SandboxOnly>{(model) => <AtCall {...props} model={model} />}</SandboxOnly>;
  return (
    <div className="state">
      <strong>This needs the rollout's model</strong>
      <OpenItsModel entry={props.rollout.entry} />
    </div>
  );
}
