import { useState } from 'react';
import { formatShape } from '../../main/common/text';
import { call } from '../host/client';
import { useCall } from '../host/use-call';
import { type ModelInfo, type TensorEntry, useApp } from '../state/app';
import { isSameJson } from '../state/draft';
import type { PatchSummary } from '../state/evaluation';
import { RecordedWeights, useInspected } from '../state/inspected';
import { Button } from '../ui/Button';
import { Split } from '../ui/Split';
import { useFold, useIsNarrowerThan } from '../ui/folds';
import { later } from '../ui/later';
import { Failure, Loading } from '../ui/states';
import { CompareBar } from './CompareBar';
import { Heatmap } from './Heatmap';
import { Neighbours, Words } from './Readouts';
import { SliceBar } from './SliceBar';
import { matrixOf, seek, selectionOf, shapeOf, useInspector } from './store';
import { TensorTree } from './TensorTree';
import { TokenSearch } from './TokenSearch';
import type { Typing } from './typed';
import './weights.css';

// The plotting library must not hold up the first picture.
const Statistics = later(async () => (await import('./Statistics')).Statistics, 'Reading every value');
const Changes = later(async () => (await import('./Changes')).Changes, 'Measuring the change');

interface Props {
  tensor: TensorEntry;
  patch: PatchSummary | undefined;
}

function Picture({ tensor, patch }: Props) {
  const [typing, setTyping] = useState<Typing>();
  const { name, code, shape, aliases, writable, storedAs: dtype = tensor.dtype } = tensor;
  const { isEditable } = useInspected();
  const seekRow = (row: number): void => seek({ rows: [row, row + 1], columns: [0, matrixOf(tensor).columns] });
  const seekEdit = async (): Promise<void> => {
    const before = useInspector.getState().typed;
    const edits = await call('editedBlocks', { tensor: name, patch: patch!.sha256 });
    const { typed, block } = useInspector.getState();
    // A range that was typed in the meantime is the later wish.
    if (typed && typed !== before) return;
    const at = edits.findIndex((one) => isSameJson(one, block));
    seek(edits[(at + 1) % edits.length]!);
  };
  return (
    <>
      <div className="bar">
        <h2 className="mono clipped" title={name}>
          {code}
        </h2>
        <span className="muted figure">
          {formatShape(shape)} {dtype}
        </span>
        {aliases.length > 1 && (
          <span className="badge" title={aliases.join(' = ')}>
            tied
          </span>
        )}
        {!writable && <span className="badge">frozen</span>}
        <span className="grow" />
        {patch?.tensors.some((one) => one.name === name) && (
          <Button look="quiet" repeats onClick={seekEdit}>
            Next edit
          </Button>
        )}
        {tensor.tokenRows && <TokenSearch onPick={seekRow} />}
      </div>
      <Heatmap
        tensor={tensor}
        patch={patch}
        onType={(text) => writable && isEditable && setTyping({ action: 'Type', text })}
      />
      <SliceBar tensor={tensor} patch={patch?.sha256 ?? null} typing={typing} setTyping={setTyping} />
    </>
  );
}

function Details({ tensor, patch, model }: Props & { model: ModelInfo }) {
  const block = useInspector((state) => state.block);
  const sides = useInspector((state) => state.sides);
  const slice = { tensor: tensor.name, selection: selectionOf(tensor, block), patch: patch?.sha256 ?? null };
  const shape = shapeOf(tensor, block);
  const row = slice.selection?.[0];
  const pictured = useInspector((state) => state.pictured === tensor.name);
  if (!pictured) return <Loading>Reading every value</Loading>;
  return (
    <div className="scroll details" tabIndex={0} role="group" aria-label="Details">
      {tensor.tokenRows && typeof row === 'number' && <Neighbours slice={slice} row={row} tensor={tensor} />}
      {model.hasArchitecture && shape.length === 1 && shape[0] === model.hidden && (
        <Words key={sides} slice={slice} shown={sides === 'both' ? 'patched' : sides} />
      )}

      <Statistics slice={slice} />
    </div>
  );
}

function Panes({ model }: { model: ModelInfo }) {
  const name = useInspector((state) => state.tensor);
  const showsChanges = useInspector((state) => state.showsChanges);
  const { patch, isEditable } = useInspected();
  const tensor = model.tensors.find((one) => one.name === name) ?? model.tensors[0]!;
  const id = isEditable ? 'weights' : 'recorded-weights';
  // Beside Review's timeline, the heatmap needs the room of both.
  const isInReview = useApp(({ view }) => view === 'review');
  const place = isInReview ? 'review' : 'weights';
  const treeFold = useFold(`${place} tree`, useIsNarrowerThan(isInReview ? 1600 : 0));
  const detailsFold = useFold(`${place} details`, useIsNarrowerThan(isInReview ? 1600 : 1200));
  const oneTensor = (
    <Split
      id={`${id}-tensor`}
      panes={[
        { name: 'the heatmap', min: 360, content: <Picture key={tensor.name} tensor={tensor} patch={patch} /> },
        {
          name: 'the details',
          size: isEditable ? 290 : 280,
          min: 220,
          fold: detailsFold,
          content: (
            <>
              <h2 className="bar">Details</h2>
              <Details key={tensor.name} tensor={tensor} patch={patch} model={model} />
            </>
          ),
        },
      ]}
    />
  );
  return (
    <Split
      id={`${id}-tree`}
      panes={[
        {
          name: 'the tensors',
          size: isEditable ? 236 : 205,
          min: 150,
          fold: treeFold,
          content: <TensorTree tensors={model.tensors} current={tensor} patch={patch} />,
        },
        { name: 'the values', min: 460, content: showsChanges ? <Changes patch={patch} /> : oneTensor },
      ]}
    />
  );
}

export function WeightsView({ model }: { model: ModelInfo }) {
  const canCompare = useInspected().isEditable && model.hasArchitecture && !model.isCircuit;
  const reference = useInspector((state) => (canCompare ? state.compared : undefined));
  const comparison = useCall('compareCheckpoint', reference === undefined ? undefined : { reference });
  const { data, error, loading, progress, retry } = comparison;
  const percent = progress?.total ? `: ${Math.floor((100 * (progress.done ?? 0)) / progress.total)}%` : '';

  return (
    <section className="column" aria-label="Weights">
      {!model.isCircuit && <CompareBar model={model} canCompare={canCompare} />}
      {reference === undefined && <Panes model={model} />}
      {loading && <Loading>{(progress?.label ?? 'Opening the checkpoint') + percent}</Loading>}
      {error !== undefined && <Failure message={error} retry={retry} />}
      {data && !loading && (
        <RecordedWeights value={data.patch}>
          {data.warnings.map((warning) => (
            <p key={warning} className="compare-warning muted">
              {warning}
            </p>
          ))}
          <Panes model={model} />
        </RecordedWeights>
      )}
    </section>
  );
}
