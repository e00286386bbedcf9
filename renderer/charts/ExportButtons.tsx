import { Button } from '../ui/Button';
import './charts.css';
import { exportCsv, exportPicture } from './export';

/** A button for each form that a figure has. The forms are made only when they are asked for. */
export function ExportButtons({ title, svg, csv }: { title: string; svg?: () => string; csv?: () => string }) {
  const saves = {
    PNG: svg && (() => exportPicture(title, svg(), 'png')),
    SVG: svg && (() => exportPicture(title, svg(), 'svg')),
    CSV: csv && (() => exportCsv(title, csv())),
  };
  return (
    <span className="chart-saves">
      {Object.entries(saves).map(
        ([format, save]) =>
          save && (
            <Button
              key={format}
              look="quiet"
              aria-label={`Save ${title} as ${format}`}
              title={`Save as ${format}`}
              onClick={save}
            >
              {format}
            </Button>
          ),
      )}
    </span>
  );
}
