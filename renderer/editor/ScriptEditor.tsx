import { useEffect, useRef, useState } from 'react';
import { themeColour } from '../charts/colours';
import { call } from '../host/client';
import { needVocabulary, useApp } from '../state/app';
import { useCircuit } from '../state/circuit';
import { changeDraft, currentDraft, useDraft } from '../state/draft';
import { useLiveScore } from '../state/live-score';
import { activeScript, type EditorPort, useScript } from '../state/script';
import { differenceOf } from '../state/text-difference';
import { registerLanguage } from './language';
import { monaco } from './monaco';
import type { Problem } from './problems';
import { LINE_HEIGHT, Statements, TOP_PADDING } from './Statements';

type Editor = monaco.editor.IStandaloneCodeEditor;

registerLanguage();
void document.fonts.load('13px "JetBrains Mono"').then(() => monaco.editor.remeasureFonts());

const OPTIONS: monaco.editor.IStandaloneEditorConstructionOptions = {
  model: null,
  ariaLabel: 'Patch script',
  automaticLayout: true,
  fontFamily: '"JetBrains Mono", ui-monospace, monospace',
  fontSize: 13,
  lineHeight: LINE_HEIGHT,
  lineNumbersMinChars: 4,
  padding: { top: TOP_PADDING, bottom: TOP_PADDING },
  minimap: { enabled: false },
  overviewRulerLanes: 0,
  scrollBeyondLastLine: false,
  scrollbar: { verticalScrollbarSize: 8, horizontalScrollbarSize: 8, useShadows: false },
  fixedOverflowWidgets: true,
  quickSuggestions: { other: true, strings: true, comments: false },
  wordBasedSuggestions: 'off',
  acceptSuggestionOnEnter: 'smart',

  unicodeHighlight: { ambiguousCharacters: false },
};

function applyTheme(dark: boolean): void {
  const token = (name: string, colour: string) => ({ token: name, foreground: themeColour(colour) });
  const colours = {
    'editor.background': 'panel',
    'editor.foreground': 'text',
    'editor.lineHighlightBackground': 'well',
    'editor.lineHighlightBorder': 'well',
    'editor.placeholder.foreground': 'muted',
    'editorLineNumber.foreground': 'muted',
    'editorLineNumber.activeForeground': 'text',
    'editorWidget.background': 'raised',
    'editorWidget.border': 'border',
    'editorWarning.foreground': 'patched-mark',
  };
  monaco.editor.defineTheme('workbench', {
    base: dark ? 'vs-dark' : 'vs',
    inherit: true,
    rules: [
      token('', 'text'),
      token('comment', 'muted'),
      token('string', 'good'),
      token('string.escape', 'good'),
      token('number', 'patched'),
      token('keyword', 'accent'),
    ],
    colors: Object.fromEntries(Object.entries(colours).map(([key, colour]) => [key, themeColour(colour)])),
  });
  monaco.editor.setTheme('workbench');
}

const portOf = (editor: Editor): EditorPort => ({
  beginEdit: (continues) => void (continues ? editor.popUndoStop() : editor.pushUndoStop()),
  reveal(lineNumber, column) {
    editor.revealLineInCenterIfOutsideViewport(lineNumber, monaco.editor.ScrollType.Immediate);
    if (column !== undefined) editor.setPosition({ lineNumber, column });
  },
  focus: () => editor.focus(),
  line: () => editor.getPosition()?.lineNumber ?? 1,
  trigger: (action) => void editor.getModel()?.[action](),
});

/** Keeps the editor's text equal to the draft's, whichever of the two changes. It returns the function that ends this. */
function bindToDraft(editor: Editor): () => void {
  const startOver = (): void => {
    const before = editor.getModel();
    const model = monaco.editor.createModel(currentDraft().script, 'python');
    model.setEOL(monaco.editor.EndOfLineSequence.LF);
    model.updateOptions({ bracketColorizationOptions: { enabled: false, independentColorPoolPerBracketType: false } });
    editor.setModel(model);
    before?.dispose();
  };
  const catchUp = (): void => {
    const [model, { script }] = [editor.getModel()!, currentDraft()];
    if (model.getValue() === script) return;
    // By characters, since the editor won't split one that takes two code units.
    const [shown, wanted] = [Array.from(model.getValue()), Array.from(script)];
    const { from, oldEnd, newEnd } = differenceOf(shown, wanted);
    const place = (at: number) => model.getPositionAt(shown.slice(0, at).join('').length);
    const range = monaco.Range.fromPositions(place(from), place(oldEnd));
    model.pushEditOperations(
      editor.getSelections(),
      [{ range, text: wanted.slice(from, newEnd).join('') }],
      () => null,
    );
    editor.pushUndoStop();
  };
  startOver();
  editor.onDidChangeModelContent(() => {
    const script = editor.getValue();
    if (script !== currentDraft().script) changeDraft({ script });
  });
  useScript.setState({ editor: portOf(editor) });
  // Not through React, whose delay would let a keystroke put one draft's text into the next.
  const stop = useDraft.subscribe(({ opened, draft }, before) => {
    if (opened !== before.opened) startOver();
    else if (draft.script !== before.draft.script) catchUp();
  });
  return () => {
    stop();
    useScript.setState({ editor: undefined });
    editor.getModel()?.dispose();
  };
}

export function ScriptEditor({ problems, isAlone }: { problems: Problem[]; isAlone: boolean }) {
  const container = useRef<HTMLDivElement>(null);
  const [editor, setEditor] = useState<Editor>();
  const [scrollTop, setScrollTop] = useState(0);
  const dark = useApp((state) => state.dark);
  const opened = useDraft((state) => state.opened);
  const inEpisode = useDraft(({ draft }) => draft.episode !== undefined);
  const ownHint = useLiveScore(({ task }) => task?.hint);
  const circuitHint = useCircuit(
    ({ circuit }) => circuit && `${circuit.model.tensors.findLast(({ shape }) => shape.length === 2)!.name}[0, 1] = 2`,
  );
  const hint = circuitHint ?? ownHint;
  const { step, outline } = useScript();

  useEffect(() => applyTheme(dark), [dark]);

  useEffect(() => {
    let created: Editor | undefined;
    // In a task of its own, apart from React's.
    const timer = setTimeout(() => {
      const made = (created = monaco.editor.create(container.current!, OPTIONS));
      made.onDidScrollChange((event) => setScrollTop(event.scrollTop));
      made.onDidFocusEditorText(needVocabulary);
      // In a string, Enter must take a suggestion even if it is typed in full, and not break the line.
      made.onDidChangeCursorPosition(({ position: { lineNumber, column } }) => {
        const inString = /["']/.test(made.getModel()?.getLineContent(lineNumber)[column - 1] ?? '');
        made.updateOptions({ acceptSuggestionOnEnter: inString ? 'on' : 'smart' });
      });
      setEditor(made);
      call('pageIsUp', {}).catch(() => undefined);
    });
    return () => {
      clearTimeout(timer);
      created?.dispose();
    };
  }, []);

  useEffect(() => editor && bindToDraft(editor), [editor]);

  useEffect(() => {
    editor?.updateOptions({ placeholder: hint ? `Try:  ${hint}` : 'Write a patch, such as:  embed[" doctor"] *= 0.2' });
  }, [editor, hint]);

  useEffect(() => {
    const { Error: error, Warning: warning, Hint: quiet } = monaco.MarkerSeverity;
    const markers = problems.map(({ line, column, endLine, endColumn, message, severity, kind }) => ({
      startLineNumber: line,
      startColumn: column,
      endLineNumber: endLine,
      endColumn,
      message,
      // Most small models are tied, and a squiggle under every edit of theirs would hide the others.
      severity: severity === 'error' ? error : kind === 'tied' ? quiet : warning,
    }));
    const model = editor?.getModel();
    if (model) monaco.editor.setModelMarkers(model, 'script', markers);
  }, [editor, problems, opened]);

  useEffect(() => {
    const model = editor?.getModel();
    if (!editor || !model || step === undefined) return undefined;
    const current = outline.steps[step - 1];
    const decorations = editor.createDecorationsCollection([
      {
        range: monaco.Range.fromPositions(
          model.getPositionAt(activeScript().length),
          model.getFullModelRange().getEndPosition(),
        ),
        options: { inlineClassName: 'not-yet-run' },
      },
      ...(current
        ? [
            {
              range: new monaco.Range(current.line, 1, current.endLine, 1),
              options: { isWholeLine: true, className: 'current-step' },
            },
          ]
        : []),
    ]);
    return () => decorations.clear();
  }, [editor, step, outline, opened]);

  return (
    <div className="script">
      <div className="script-text" ref={container} />
      {!inEpisode && !isAlone && (
        <Statements scrollTop={scrollTop} onScroll={(by) => editor?.setScrollTop(editor.getScrollTop() + by)} />
      )}
    </div>
  );
}
