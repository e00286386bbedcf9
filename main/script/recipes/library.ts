// Recipes are functions written in the script language itself, a file each, so that any call can be opened and read.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PACKAGE_ROOT } from '../../common/package';
import { nodesOf, type Statement } from '../ast';
import { Source } from '../diagnostic';
import { FUNCTIONS } from '../functions';
import type { FunctionInfo } from '../functions/define';
import { parseScript } from '../parse';

const NAMES = ['alias', 'redirect', 'steer', 'say', 'associate', 'remove_direction', 'make_default'];

export interface Recipe extends FunctionInfo {
  source: Source;
  definition: Statement & { type: 'def' };
}

/** The comment above the definition is its summary. */
function load(name: string): Recipe {
  const text = readFileSync(join(PACKAGE_ROOT, 'resources', 'recipes', `${name}.patch.py`), 'utf8');
  const source = new Source(text.replaceAll('\r\n', '\n'));
  const definition = parseScript(source)[0] as Recipe['definition'];
  return {
    name,
    signature: /^def (.*):$/m.exec(source.text)![1]!,
    summary: source.text
      .slice(0, definition.from)
      .replace(/\s*^# /gm, ' ')
      .trim(),
    sandboxOnly: nodesOf(definition).some((node) => node.type === 'name' && FUNCTIONS.get(node.name)?.sandboxOnly),
    source,
    definition,
  };
}

let loaded: Map<string, Recipe> | undefined;

export const recipes = (): ReadonlyMap<string, Recipe> => (loaded ??= new Map(NAMES.map((name) => [name, load(name)])));
