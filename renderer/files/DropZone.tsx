import { FolderDown } from 'lucide-react';
import { useEffect, useState } from 'react';
import { flushSync } from 'react-dom';
import { report } from '../state/app';
import { Empty } from '../ui/states';
import { openDropped } from './drop';

/**
 * The whole window takes drops. The browser sends one to the element under the pointer, and it is lost if that element is
 * drawn anew just then. So the zone covers the page from the moment that files enter it.
 */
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
    for (const type of ['dragenter', 'dragover'] as const) on(type, () => flushSync(() => setOver(true)));
    on('dragleave', ({ relatedTarget }) => relatedTarget || setOver(false));
    on('drop', ({ dataTransfer }) => {
      setOver(false);
      openDropped(dataTransfer!).catch(report);
    });
    return () => controller.abort();
  }, []);
  if (!over) return null;
  return (
    // No pointer event comes during a drag, so one means that the drag has ended unannounced.
    <div className="drop-zone" onPointerMove={() => setOver(false)}>
      <Empty icon={FolderDown} title="Drop to open">
        A model's folder, a script, a patch file, a task, items or a trace's pairs as CSV or JSON Lines, folders or zips
        of rollouts, or a colleague's labels.
      </Empty>
    </div>
  );
}
