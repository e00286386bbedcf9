import { useState } from 'react';
import { formatNumber } from '../../main/common/text';
import { heatColour, heatInk, heatmapCsv, heatmapSvg, heatScale } from '../../main/harness/report/heatmap';
import { ExportButtons } from '../charts/ExportButtons';
import type { Result } from '../host/client';
import { useCall } from '../host/use-call';
import { useApp } from '../state/app';
import type { PatchSummary } from '../state/evaluation';
import { Choice } from '../ui/Choice';
import { Awaited } from '../ui/states';
import { PatchTag } from '../ui/tags';
import { SETTLE_MS } from './Readouts';
import { inspect } from './store';

type Overview = Result<'patchOverview'>;

const MEANINGS = {
  norm: "The change's L2 norm, in % of the base tensor's.",
  rank: "The change's squared singular values, summed, over the largest. It is 1 for one direction.",
};

/** Layers run across, since the view is wider than it is high. */
function Grid({ heatmap: { title, rows, columns, values }, tensors }: Overview['norm']) {
  const dark = useApp((state) => state.dark);
  const { reach } = heatScale(values);
  return (
    <table className="change-grid" aria-label={title}>
      <thead>
        <tr>
          <th scope="row">Layer</th>
          {rows.labels.map((layer) => (
            <th key={layer} scope="col">
              {layer}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {columns.labels.map((module, j) => (
          <tr key={module}>
            <th scope="row">{module}</th>
            {values.map((row, i) => {
              const value = row[j] ?? null;
              return (
                <td key={rows.labels[i]}>
                  {value !== null && (
                    <button
                      type="button"
                      title={`layers[${rows.labels[i]}].${module}: ${formatNumber(value)}`}
                      style={{ background: heatColour(value, reach, dark), color: heatInk(value, reach, dark) }}
                      onClick={() => inspect(tensors[i]![j]!)}
                    >
                      {value >= 10 ? Math.round(value) : formatNumber(value, value < 1 ? 1 : 2)}
                    </button>
                  )}
                </td>
              );
            })}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function Others({ others }: Pick<Overview, 'others'>) {
  return others.map(({ tensor, module, relative_norm: norm, effective_rank: rank }) => (
    <button key={tensor} type="button" className="button quiet" onClick={() => inspect(tensor)}>
      <code>{module}</code>
      {[norm !== null && `${formatNumber(100 * norm, 3)}%`, rank !== null && `rank ${formatNumber(rank, 3)}`]
        .filter(Boolean)
        .join(', ')}
    </button>
  ));
}

/** A patch by layer and module. Each cell opens its tensor. */
export function Changes({ patch }: { patch: PatchSummary | undefined }) {
  const [measure, setMeasure] = useState<keyof typeof MEANINGS>('norm');
  const hash = patch && patch.tensors.length > 0 ? patch.sha256 : undefined;
  const query = useCall('patchOverview', hash === undefined ? undefined : { patch: hash }, { wait: SETTLE_MS });
  const heatmap = query.data?.[measure].heatmap;
  const count = query.progress ? `: ${query.progress.done} of ${query.progress.total} tensors` : '';
  const hasGrid = heatmap !== undefined && heatmap.columns.labels.length > 0;
  return (
    <>
      <div className="bar">
        <h2>Changes</h2>
        <PatchTag hash={hash} label="Patch" />
        <span className="grow" />
        <Choice
          label="Measure"
          value={measure}
          options={[
            ['norm', 'Relative norm'],
            ['rank', 'Effective rank'],
          ]}
          onChange={setMeasure}
        />
        {hasGrid && (
          <ExportButtons title={heatmap.title} svg={() => heatmapSvg(heatmap)} csv={() => heatmapCsv(heatmap)} />
        )}
      </div>
      <div className="scroll changes" tabIndex={0} role="group" aria-label="Changes">
        {hash === undefined ? (
          <p className="muted">Nothing differs from the base. Edit a weight, or compare with another checkpoint.</p>
        ) : (
          <Awaited query={query} loading={`Measuring the change${count}`}>
            {(overview) => (
              <>
                <p className="muted">{MEANINGS[measure]}</p>
                <div className="other-changes">
                  <Others others={overview.others} />
                </div>
                {hasGrid && <Grid {...overview[measure]} />}
              </>
            )}
          </Awaited>
        )}
      </div>
    </>
  );
}
