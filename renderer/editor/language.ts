// Completion and hover for the script language.
import { formatShape } from '../../main/common/text';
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
  layers: 'The decoder layers, as in layers[0].mlp.down_proj.',
  W: 'Any tensor, by its name in transformers.',
};

const MAX_TOKENS = 60;

const describe = ({ shape, dtype, aliases, writable }: TensorEntry): string =>
  [`${formatShape(shape)} ${dtype}`, aliases.length > 1 && 'tied', !writable && 'frozen'].filter(Boolean).join(', ');

/** `layers[i]` may hold any expression, so its members are taken from the first layer. */
const canonical = (path: string, { layers }: ModelInfo): string =>
  path.replace(
    /^layers\[([^\]]*)\]/,
    (_, index: string) => `layers[${/^-?\d+$/.test(index) ? (Number(index) + layers) % layers : 0}]`,
  );

type Suggestion = Omit<monaco.languages.CompletionItem, 'range'>;

function members(path: string, model: ModelInfo): Suggestion[] {
  const prefix = `${canonical(path, model).replace(/\.heads\[[^\]]*\]$/, '.self_attn')}.`;
  const found = new Map<string, TensorEntry | undefined>(
    /^layers\[\d+\]\.$/.test(prefix) ? [['heads', undefined]] : [],
  );
  for (const tensor of model.tensors.filter(({ code }) => code.startsWith(prefix))) {
    const [name, ...deeper] = tensor.code.slice(prefix.length).split('.');
    if (!found.get(name!)) found.set(name!, deeper.length > 0 ? undefined : tensor);
  }
  return [...found].map(([label, tensor]) => ({
    label,
    insertText: label,
    kind: tensor ? Kind.Field : Kind.Module,
    detail: tensor && describe(tensor),
  }));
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
    const tokens = searchTokens(vocabulary ?? [], typed, MAX_TOKENS).map((id, rank) => {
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
  const parts = line.matchAll(/"(?:[^"\\]|\\.)*"|'[^'\\]*'|#.*|layers\[[^\]]*\](?:\.\w+)+|\w+/g);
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
  const builtin = model.functions.find(({ name }) => name === part);
  const id = string ? (vocabulary?.indexOf(string) ?? -1) : -1;
  const lines = [
    tensor && `${tensor.aliases.join(' = ')}: ${describe(tensor)}`,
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
