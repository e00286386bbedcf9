// Modules that are loaded only for their effects, and ship no types.
declare module 'monaco-editor/editor/common/*';
declare module 'monaco-editor/editor/browser/*';
declare module 'monaco-editor/editor/standalone/*';
declare module 'monaco-editor/editor/contrib/*';
declare module 'monaco-editor/platform/*';
