import { Maximize, SquareDashed, ZoomIn, ZoomOut } from 'lucide-react';
import { useEffect, useEffectEvent, useMemo, useRef, useState } from 'react';
import type { Side } from '../../main/tensor/comparison';
import { Chart, RampLegend, Swatches } from '../charts/Chart';
import { NAN_COLOUR, rampOf, themeColour } from '../charts/colours';
import { needVocabulary, type TensorEntry, useApp } from '../state/app';
import type { PatchSummary } from '../state/evaluation';
import { Button } from '../ui/Button';
import { Choice, Select } from '../ui/Choice';
import { figure } from '../ui/format';
import { Failure, Spinner } from '../ui/states';
import { patchName } from '../ui/tags';
import { useSize } from '../ui/use-size';
import { Camera } from './camera';
import { HeatmapControl, ZOOM_STEP } from './heatmap-control';
import type { Painted, Scene } from './paint';
import { matrixOf, useInspector } from './store';

const [TOKEN_GUTTER, NUMBER_GUTTER] = [132, 44];

const TITLES: Record<Side, string> = { base: 'Base', patched: 'Patched', difference: 'Patched − base' };

interface Props {
  tensor: TensorEntry;
  patch: PatchSummary | undefined;
  onType(key: string): void;
}

let last: { tensor: TensorEntry; camera: Camera } | undefined;

/** A tensor keeps its zoom while another view is open. */
function cameraOn(tensor: TensorEntry): Camera {
  if (last?.tensor !== tensor)
    last = { tensor, camera: new Camera({ ...matrixOf(tensor), rowsFirst: tensor.tokenRows, width: 1, height: 1 }) };
  return last.camera;
}

function useScene({ tensor, patch }: Props): Scene {
  const { sides, reduce, block } = useInspector();
  const dark = useApp((state) => state.dark);
  const vocabulary = useApp((state) => state.vocabulary);
  return useMemo(() => {
    const edit = patch?.tensors.find(({ name }) => name === tensor.name);
    const panes = (sides === 'both' ? (['base', 'patched'] as const) : [sides]).map((side) => ({
      // Where the patch leaves a tensor alone, the base's tiles serve.
      layer: {
        tensor: tensor.name,
        side: side === 'patched' && !edit ? ('base' as const) : side,
        patch: (side !== 'base' && edit) || patch?.isOfCircuit ? patch!.sha256 : null,
        reduce: side === 'difference' ? ('peak' as const) : reduce,
        isSparse: side === 'difference' || (patch?.isOfCircuit ?? false),
      },
      title:
        TITLES[side] +
        (side === 'base' || !patch
          ? ''
          : `, ${patchName(patch.sha256)}${edit || patch.tensors.length === 0 ? '' : ': no change here'}`),
      ink: themeColour(side === 'base' ? 'base' : 'patched'),
    }));
    const colours = Object.fromEntries(
      ['panel', 'well', 'text', 'muted', 'faint', 'accent', 'patched-mark'].map((name) => [name, themeColour(name)]),
    );
    return {
      panes,
      gutter: tensor.tokenRows ? TOKEN_GUTTER : NUMBER_GUTTER,
      tokens: tensor.tokenRows ? (vocabulary ?? []) : undefined,
      editedRows: edit?.rows ?? [],
      block,
      ramp: rampOf('diverging', dark),
      colours: colours as Scene['colours'],
    };
  }, [tensor, patch, sides, reduce, block, dark, vocabulary]);
}

export function Heatmap(props: Props) {
  const { tensor, patch } = props;
  const { sides, reduce, sought } = useInspector();
  const scene = useScene(props);
  const area = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const readout = useRef<HTMLSpanElement>(null);
  const control = useRef<HeatmapControl>(null);
  const { width, height } = useSize(area);
  const [painted, setPainted] = useState<Omit<Painted, 'places'>>({ limit: 0, hasNaN: false, state: 'empty' });
  const [error, setError] = useState<string>();
  const [attempt, setAttempt] = useState(0);
  const [selecting, setSelecting] = useState(false);
  const onType = useEffectEvent(props.onType);

  useEffect(() => {
    const made = (control.current = new HeatmapControl(canvas.current!, cameraOn(tensor), {
      onPainted: (next) => setPainted((old) => (JSON.stringify(old) === JSON.stringify(next) ? old : next)),
      onPoint: (text) => void (readout.current && (readout.current.textContent = text)),
      onError: ({ message }) => setError(message),
      onType: (key) => onType(key),
    }));
    return () => made.close();
  }, [tensor, attempt]);

  useEffect(() => {
    if (width === 0 || height === 0) return;
    control.current!.selecting = selecting;
    control.current!.show(scene, width, height);
    if (!sought) return;
    control.current!.move((camera) => camera.seek(sought));
    useInspector.setState({ sought: undefined });
  }, [scene, width, height, sought, selecting, attempt]);

  const pictured = error !== undefined || painted.state === 'sketch' || painted.state === 'exact';
  useEffect(() => {
    if (!pictured) return;
    useInspector.setState({ pictured: tensor.name });
    needVocabulary();
  }, [pictured, tensor]);

  const zoom = (factor: number): void => control.current!.move((camera) => camera.zoomBy(factor));
  const retry = (): void => {
    setError(undefined);
    setAttempt(attempt + 1);
  };
  const heading = (
    <>
      <Choice
        label="Values shown"
        value={sides}
        options={[
          ['both', 'Both'],
          ['base', 'Base'],
          ['patched', 'Patched'],
          ['difference', 'Difference'],
        ]}
        onChange={(value) => useInspector.setState({ sides: value })}
      />
      <Select
        label="What a pixel shows of the values under it"
        disabled={sides === 'difference'}
        value={sides === 'difference' ? 'peak' : reduce}
        options={[
          ['mean', 'Mean'],
          ['peak', 'Peak'],
        ]}
        onChange={(value) => useInspector.setState({ reduce: value })}
      />
      <span className="row tight">
        <Button icon={ZoomIn} label="Zoom in" onClick={() => zoom(ZOOM_STEP)} />
        <Button icon={ZoomOut} label="Zoom out" onClick={() => zoom(1 / ZOOM_STEP)} />
        <Button icon={Maximize} label="Show the whole tensor" onClick={() => zoom(0)} />
        <Button
          icon={SquareDashed}
          label="Drag to select (or hold Shift)"
          aria-pressed={selecting}
          onClick={() => setSelecting(!selecting)}
        />
      </span>
    </>
  );
  const help = 'Arrows pan or move the selection, plus and minus zoom, and a digit types over the selection.';
  return (
    <Chart
      title={tensor.name}
      className="heatmap"
      patch={sides === 'base' ? undefined : patch?.sha256}
      source={`each pixel is the ${scene.panes[0]!.layer.reduce} of the values under it`}
      heading={heading}
    >
      <div className="heatmap-area" ref={area}>
        <canvas
          ref={canvas}
          data-chart
          className={selecting ? 'selecting' : undefined}
          tabIndex={0}
          role="application"
          aria-label={`Heatmap of ${tensor.name}. ${help}`}
          style={{ width, height }}
        />
        {error && <Failure message={error} retry={retry} />}
      </div>
      <div className="row heatmap-foot">
        {painted.limit > 0 && (
          <RampLegend ramp={scene.ramp} low={`≤ −${figure(painted.limit)}`} high={`≥ ${figure(painted.limit)}`} />
        )}
        {painted.hasNaN && <Swatches entries={[['NaN', NAN_COLOUR]]} />}
        <span className="grow clipped mono" ref={readout} />
        {painted.state !== 'exact' && !error && (
          <span className="row muted">
            <Spinner /> {painted.state === 'sketch' ? 'Refining' : 'Reading'}
          </span>
        )}
      </div>
    </Chart>
  );
}
