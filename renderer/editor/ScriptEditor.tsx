import { useEffect, useRef } from 'react';
import { edit, useStore } from '../store';
import { monaco } from './monaco';

export default function ScriptEditor() {
  const container = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const editor = monaco.editor.create(container.current!, {
      value: useStore.getState().script,
      language: 'python',
      ariaLabel: 'Patch script',
      placeholder: 'embed[" saffron"] = embed[" cube"]',
      automaticLayout: true,
      minimap: { enabled: false },
      scrollBeyondLastLine: false,
    });
    editor.onDidChangeModelContent(() => edit(editor.getValue()));
    const unsubscribe = useStore.subscribe(({ diagnostics }, before) => {
      if (diagnostics === before.diagnostics) return;
      const markers = diagnostics.map(({ line, column, endLine, endColumn, message, severity }) => ({
        startLineNumber: line,
        startColumn: column,
        endLineNumber: endLine,
        endColumn,
        message,
        severity: severity === 'error' ? monaco.MarkerSeverity.Error : monaco.MarkerSeverity.Warning,
      }));
      monaco.editor.setModelMarkers(editor.getModel()!, 'script', markers);
    });
    return () => {
      unsubscribe();
      editor.dispose();
    };
  }, []);
  return <div className="editor" ref={container} />;
}
