// What the script drew and saved, beside it.
import { Download, Maximize2, X } from 'lucide-react';
import { useState } from 'react';
import type { DataTable, Figure } from '../../main/common/figures';
import { formatBytes } from '../../main/common/text';
import { figureCsv, figureSvg, shownTable, titleOf } from '../../main/harness/report/figures';
import { ExportButtons } from '../charts/ExportButtons';
import { FigurePicture } from '../charts/FigurePicture';
import { download } from '../files/download';
import { callForBytes } from '../host/client';
import { useApp } from '../state/app';
import { useEvaluation } from '../state/evaluation';
import { useScript } from '../state/script';
import { Button } from '../ui/Button';
import { Dialog } from '../ui/Dialog';

function Table({ table }: { table: DataTable }) {
  const { head, rows, note } = shownTable(table);
  const classes = (head ?? rows[0] ?? []).map((_, at) =>
    table.rows.every((row) => typeof row[at] !== 'string') ? 'number' : undefined,
  );
  return (
    <div className="drawn-body drawn-table" tabIndex={0}>
      <h3>{table.title}</h3>
      <table aria-label={table.title}>
        {head && (
          <thead>
            <tr>
              {head.map((name, at) => (
                <th key={at} className={classes[at]}>
                  {name}
                </th>
              ))}
            </tr>
          </thead>
        )}
        <tbody>
          {rows.map((row, i) => (
            <tr key={i}>
              {row.map((cell, at) => (
                <td key={at} className={classes[at]}>
                  {cell}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {note && <p className="muted">{note}</p>}
    </div>
  );
}

function Drawn({
  figure,
  onResize,
  isLarge,
}: {
  figure: Figure & { line: number };
  onResize(): void;
  isLarge?: boolean;
}) {
  const title = titleOf(figure);
  const svg = figure.kind === 'table' ? undefined : () => figureSvg(figure, useApp.getState().dark ? 'dark' : 'light');
  return (
    <figure className="drawn" aria-label={title}>
      <div className="chart-head">
        <button type="button" className="link" onClick={() => useScript.getState().editor?.reveal(figure.line)}>
          Line {figure.line}
        </button>
        <ExportButtons title={title} svg={svg} csv={() => figureCsv(figure)} />
        <Button icon={isLarge ? X : Maximize2} label={isLarge ? 'Close' : `Enlarge ${title}`} onClick={onResize} />
      </div>
      {figure.kind === 'table' ? <Table table={figure.table} /> : <FigurePicture figure={figure} />}
    </figure>
  );
}

export function Figures() {
  const { figures, files, isOlder } = useEvaluation();
  const [enlarged, setEnlarged] = useState<number>();
  const large = enlarged === undefined ? undefined : figures[enlarged];
  const close = (): void => setEnlarged(undefined);
  return (
    <section className="figures" aria-label="Figures and files" tabIndex={0}>
      {isOlder && <p className="figures-note">These are from the last version that ran.</p>}
      {files.length > 0 && (
        <div className="figures-files">
          {files.map(({ name, size, sha256 }) => (
            <Button
              key={name}
              icon={Download}
              title={`Download ${name}`}
              onClick={async () => download(name, new Blob([await callForBytes('savedFile', { sha256 })]))}
            >
              <span className="clipped">{name}</span> <span className="muted">{formatBytes(size)}</span>
            </Button>
          ))}
        </div>
      )}
      {figures.map((figure, i) => (
        <Drawn key={i} figure={figure} onResize={() => setEnlarged(i)} />
      ))}
      {large && (
        <Dialog label={titleOf(large)} className="drawn-dialog" onClose={close}>
          <Drawn figure={large} onResize={close} isLarge />
        </Dialog>
      )}
    </section>
  );
}
