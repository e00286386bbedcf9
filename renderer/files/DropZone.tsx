import { FolderDown } from 'lucide-react';
import { useEffect, useState } from 'react';
import { report } from '../state/app';
import { Empty } from '../ui/states';
import { openDropped } from './drop';

/** The whole window takes drops. */
export function DropZone() {
  const [over, setOver] = useState(false);
  useEffect(() => {
    const controller = new AbortController();
    const on = (type: 'dragenter' | 'dragover' | 'dragleave' | 'drop', listener: (event: DragEvent) => void): void =>
      window.addEventListener(
        type,
        (event) => {
          if (!event.dataTransfer?.types.includes('Files')) return;
          event.preventDefault();
          event.stopPropagation();
          listener(event);
        },
        { signal: controller.signal, capture: true },
      );
    // When the element under the pointer changes, the browser asks the new one by `dragenter` alone whether it takes the drop.
    on('dragenter', () => setOver(true));
    on('dragover', () => setOver(true));
    on('dragleave', ({ relatedTarget }) => relatedTarget || setOver(false));
    on('drop', ({ dataTransfer }) => {
      setOver(false);
      openDropped(dataTransfer!).catch(report);
    });
    return () => controller.abort();
  }, []);
  if (!over) return null;
  return (
    <div className="drop-zone">
      <Empty icon={FolderDown} title="Drop to open">
        A model's folder, a script, a patch file, a task, items or a trace's pairs as CSV or JSON Lines, folders or zips
        of rollouts, or a colleague's labels.
      </Empty>
    </div>
  );
}
