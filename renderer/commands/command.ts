import type { View } from '../state/app';

export interface Command {
  label: string;
  menu: 'File' | 'View' | 'Script' | 'Task' | 'Review';
  /** As Electron writes them. */
  keys?: string;
  /** In a text field, its keys are the field's. */
  leavesTextAlone?: boolean;
  /** Its keys work only in this view, and not while a control there wants them. */
  view?: View;
  startsGroup?: boolean;
  /** It is left out of the menu, the rail and every pane, where `when` would only grey it. */
  hidden?(): boolean;
  when?(): boolean;
  run(): unknown;
}
