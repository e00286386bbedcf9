// Completion and hover for the script language.
import { formatShape, isPartial } from '../../main/common/text';
import { type ModelInfo, needVocabulary, type TensorEntry, useApp } from '../state/app';
import { editedModel } from '../state/circuit';
import { showToken } from '../ui/format';
import { searchTokens } from '../weights/token-search';
import { monaco } from './monaco';

const { CompletionItemKind: Kind, CompletionItemInsertTextRule: Rule } = monaco.languages;

const NAMES = {
  embed: 'The input embedding. A string indexes its token.',
  unembed: 'The output matrix. A string indexes its token.',
  final_norm: 'The gain of the last norm.',
  layers: 'The decoder layers, as in layers[0].mlp.out.',
  W: 'Any tensor, by its name in transformers.',
};

/** By the last word of a name that holds on every architecture. */
const PARTS: Record<string, string> = {
  norm: 'The norm that this half of the layer reads the residual through.',
  query: 'Makes the queries from the normed residual.',
  key: 'Makes the keys from the normed residual.',
  value: 'Makes the values from the normed residual.',
  gate: "Each row makes a neuron's gate from the normed residual.",
  input: 'Each row is what a neuron reads from the normed residual.',
  out: 'Each column is something that can be written to the residual.',
  out_norm: 'The norm between this half of the layer and the residual.',
};

const MAX_TOKENS = 60;

const describe = ({ shape, dtype, aliases, writable }: TensorEntry): string =>
  [`${formatShape(shape)} ${dtype}`, aliases.length > 1 && 'tied', !writable && 'frozen'].filter(Boolean).join(', ');

/** `layers[i]` may hold any expression, so its members are taken from the first layer. All heads are alike. */
const canonical = (path: string, { layers }: ModelInfo): string =>
  path
    .replace(
      /^layers\[([^\]]*)\]/,
      (_, index: string) => `layers[${/^-?\d+$/.test(index) ? (Number(index) + layers) % layers : 0}]`,
    )
    .replace(/\.heads\[[^\]]*\]/, '.heads[0]');

/** The names that hold on every architecture, in the layer that a canonical path starts with. */
function partsBeside(path: string, model: ModelInfo): { code: string; detail: string; documentation?: string }[] {
  const [layer, index] = /^layers\[(\d+)\]\./.exec(path) ?? [];
  return (model.parts[Number(index)] ?? []).flatMap(({ name, shape, stored, isTransposed }) => {
    const detail = `${formatShape(shape)} from ${stored}${isTransposed ? ', transposed' : ''}`;
    const part = { code: layer + name, detail, documentation: PARTS[name.split('.')[1]!] };
    const hasBias = name !== 'heads[0].out' && model.tensors.some(({ code }) => code === `${layer}${stored}.bias`);
    const bias = { code: `${part.code}.bias`, detail: `${formatShape(shape.slice(0, 1))} from ${stored}.bias` };
    return hasBias ? [part, bias] : [part];
  });
}

type Suggestion = Omit<monaco.languages.CompletionItem, 'range'>;

/** The names that hold on every architecture come first. */
function members(path: string, model: ModelInfo): Suggestion[] {
  const prefix = `${canonical(path, model)}.`;
  const stored = model.tensors.map((tensor) => ({ code: tensor.code, detail: describe(tensor) }));
  const found = new Map<string, Suggestion>();
  for (const { code, ...about } of [...partsBeside(prefix, model), ...stored]) {
    const [label = '', ...deeper] = code.startsWith(prefix) ? code.slice(prefix.length).split(/[.[]/) : [];
    if (label === '' || (found.has(label) && deeper.length > 0)) continue;
    const sortText = found.get(label)?.sortText ?? String(found.size).padStart(3, '0');
    const kind = deeper.length > 0 ? { kind: Kind.Module } : { kind: Kind.Field, ...about };
    found.set(label, { label, insertText: label, sortText, ...kind });
  }
  return [...found.values()];
}

function names(script: string, model: ModelInfo): Suggestion[] {
  const own = new Set(
    Array.from(script.matchAll(/^[ \t]*(?:for |def )?([A-Za-z_]\w*)(?= *= | in |\(.*\):)/gm), (match) => match[1]!),
  );
  return [
    ...(model.isCircuit
      ? model.tensors.map((tensor) => [tensor.name, describe(tensor)] as const)
      : Object.entries(NAMES)
    ).map(([label, documentation]) => ({
      label,
      insertText: label,
      kind: Kind.Variable,
      documentation,
    })),
    ...[...own].map((label) => ({ label, insertText: label, kind: Kind.Variable })),
    ...model.functions.map(({ name, signature, summary, sandboxOnly }) => ({
      label: {
        label: name,
        detail: signature.slice(name.length),
        description: sandboxOnly ? 'sandbox only' : undefined,
      },
      insertText: `${name}($0)`,
      insertTextRules: Rule.InsertAsSnippet,
      kind: Kind.Function,
      documentation: summary,
    })),
  ];
}

/** Code up to a string that is still open, and the string so far. */
const OPEN_STRING = /^((?:[^"'#]|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')*)(["'])((?:(?!\2)[^\\]|\\.)*)$/;

function provideCompletionItems(
  text: monaco.editor.ITextModel,
  position: monaco.Position,
): monaco.languages.CompletionList {
  const [model, { vocabulary }] = [editedModel(), useApp.getState()];
  const before = text.getLineContent(position.lineNumber).slice(0, position.column - 1);
  const replacing = (length: number, items: Suggestion[], incomplete = false): monaco.languages.CompletionList => {
    const range = monaco.Range.fromPositions(position.delta(0, -length), position);
    return { suggestions: items.map((item) => ({ ...item, range })), incomplete };
  };
  if (!model || before.length > 2000) return { suggestions: [] };

  const [, code, quote, typed] = OPEN_STRING.exec(before) ?? [];
  if (typed !== undefined) {
    if (/\bW\[$/.test(code!)) {
      const tensors = model.tensors.flatMap((tensor) =>
        tensor.aliases.map((label) => ({ label, insertText: label, kind: Kind.Field, detail: describe(tensor) })),
      );
      return replacing(typed.length, tensors);
    }
    if (!/(\[[^\]()]*|\btoken\()$/.test(code!) || typed.trim() === '' || model.isCircuit) return { suggestions: [] };
    needVocabulary();
    const tokens = searchTokens(vocabulary ?? [], typed, MAX_TOKENS)
      .filter((id) => !isPartial(vocabulary![id]!))
      .map((id, rank) => {
        const literal = JSON.stringify(vocabulary![id]).slice(1, -1);
        const insertText = quote === "'" ? literal.replaceAll("'", "\\'") : literal;
        // Monaco filters and ranks by `filterText`. Giving it what was typed keeps our order.
        return {
          label: { label: showToken(vocabulary![id]!), description: `token ${id}` },
          insertText,
          kind: Kind.Constant,
          filterText: typed,
          sortText: String(rank).padStart(3, '0'),
        };
      });
    return replacing(typed.length, tokens, true);
  }

  const [, path, word = ''] = /(?:(layers\[[^\]]*\](?:\.\w+(?:\[[^\]]*\])?)*)\.)?([A-Za-z_]\w*)?$/.exec(before)!;
  if (path) return replacing(word.length, members(path, model));
  return /#|[.\d]$/.test(before.slice(0, before.length - word.length))
    ? { suggestions: [] }
    : replacing(word.length, names(text.getValue(), model));
}

/** Markdown that shows any text as it is. */
const literally = (text: string): monaco.IMarkdownString => ({ value: text.replace(/[!-/:-@[-`{-~]/g, '\\$&') });

function provideHover(text: monaco.editor.ITextModel, position: monaco.Position): monaco.languages.Hover | undefined {
  const [model, { vocabulary }] = [editedModel(), useApp.getState()];
  const line = text.getLineContent(position.lineNumber);
  const parts = line.matchAll(/"(?:[^"\\]|\\.)*"|'[^'\\]*'|#.*|layers\[[^\]]*\](?:\.heads\[[^\]]*\]|\.\w+)+|\w+/g);
  const match = [...parts].find(
    ({ 0: part, index }) => index < position.column && position.column <= index + part.length,
  );
  if (!model || !match) return undefined;
  const [part] = match;
  let string: string | undefined;
  try {
    string = part.startsWith("'") ? part.slice(1, -1) : part.startsWith('"') ? (JSON.parse(part) as string) : undefined;
  } catch {
    return undefined;
  }

  const code = canonical(part, model).replace(/\.weight$/, '');
  const tensor = model.tensors.find(
    (one) => one.code === code || one.aliases.includes(string ?? '') || (code === 'unembed' && one.aliases.length > 1),
  );
  const named = partsBeside(code, model).find((one) => one.code === code);
  const builtin = model.functions.find(({ name }) => name === part);
  const id = string ? (vocabulary?.indexOf(string) ?? -1) : -1;
  const lines = [
    tensor && `${tensor.aliases.join(' = ')}: ${describe(tensor)}`,
    named?.detail,
    named?.documentation,
    Object.hasOwn(NAMES, part) && NAMES[part as keyof typeof NAMES],
    builtin && builtin.summary + (builtin.sandboxOnly ? ' Sandbox only.' : ''),
    id >= 0 && `Token ${id}`,
  ].filter((one) => typeof one === 'string');
  if (lines.length === 0) return undefined;
  return {
    range: new monaco.Range(position.lineNumber, match.index + 1, position.lineNumber, match.index + part.length + 1),
    contents: [...(builtin ? [{ value: `\`\`\`python\n${builtin.signature}\n\`\`\`` }] : []), ...lines.map(literally)],
  };
}

export function registerLanguage(): void {
  monaco.languages.registerCompletionItemProvider('python', {
    triggerCharacters: ['.', '"', "'"],
    provideCompletionItems,
  });
  monaco.languages.registerHoverProvider('python', { provideHover });
}
