// Monaco is three megabytes of code. Run in one piece it would freeze the page, so it runs a layer at a time.
import { inStages } from '../ui/stages';
import type { ScriptEditor } from './ScriptEditor';

const LAYERS = [
  () => import('monaco-editor/editor/common/model/textModel'),
  () => import('monaco-editor/editor/browser/widget/codeEditor/codeEditorWidget'),
  () => import('monaco-editor/platform/list/browser/listService'),
  () => import('monaco-editor/editor/standalone/browser/standaloneServices'),
  () => import('monaco-editor/editor/editor.api'),
  () => import('./monaco'),
];

let loading: Promise<typeof ScriptEditor> | undefined;

export const loadEditor = (): Promise<typeof ScriptEditor> =>
  (loading ??= inStages(LAYERS).then(async () => (await import('./ScriptEditor')).ScriptEditor));
