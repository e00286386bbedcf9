// What tensors and token rows are called. A model knows, and so may a record of one.
import { biasName, partNames, partOf } from '../model/architectures/parts';
import type { OpenModel } from '../model/open';
import { Weights } from '../tensor/weights';
import { hasTokenRows } from './describe';

export interface Naming {
  /** `short` is its name in a script. */
  tensor(name: string): { short: string; shape?: readonly number[]; hasTokenRows: boolean };
  /** A token's text, where that text means this token and no other. */
  token(id: number): string | undefined;
}

function shortName(name: string, { checkpoint: { architecture } }: OpenModel): string {
  if (architecture.hasBareNames) return name;
  if (name === architecture.embedding) return 'embed';
  if (name === architecture.output) return 'unembed';
  if (name === architecture.finalGain) return 'final_norm';
  for (let layer = 0; layer < architecture.dimensions.layers; layer++) {
    const prefix = architecture.layerPrefix(layer);
    if (name.startsWith(prefix)) return `layers[${layer}].${name.slice(prefix.length).replace(/\.weight$/, '')}`;
  }
  return `W[${JSON.stringify(name)}]`;
}

export function namingOf(model: OpenModel): Naming {
  const catalogue = new Weights(model.checkpoint);
  return {
    tensor(name) {
      const tensor = catalogue.tensor(name);
      return { short: shortName(tensor.name, model), shape: tensor.shape, hasTokenRows: hasTokenRows(tensor, model) };
    },
    token(id) {
      const piece = model.tokenizer.piece(id);
      return piece !== '' && model.tokenizer.find(piece) === id ? piece : undefined;
    },
  };
}

/** As `namingOf`, with the names that hold on every architecture, such as `mlp.gate`, where they mean a whole tensor as it is stored. */
export function partNamingOf(model: OpenModel): Naming {
  const [naming, { architecture, obstacle }] = [namingOf(model), model.checkpoint];
  const names = new Map<string, string>();
  for (let layer = 0; !obstacle && !architecture.hasBareNames && layer < architecture.dimensions.layers; layer++) {
    for (const name of partNames(architecture, layer).filter(
      (one) => typeof architecture.parts(layer)[one] === 'string',
    )) {
      const { tensor, isTransposed } = partOf(architecture, layer, name);
      if (!isTransposed) names.set(tensor, `layers[${layer}].${name}`);
      names.set(biasName(tensor), `layers[${layer}].${name}.bias`);
    }
  }
  return {
    ...naming,
    tensor(name) {
      const facts = naming.tensor(name);
      return { ...facts, short: names.get(name) ?? facts.short };
    },
  };
}

/** With no model at hand: tensors by their full names, and the few tokens whose ids are given. */
export function bareNaming(tokenIds: Record<string, readonly number[]> = {}): Naming {
  const texts = new Map(Object.entries(tokenIds).flatMap(([text, ids]) => (ids.length === 1 ? [[ids[0]!, text]] : [])));
  return {
    tensor: (name) => ({
      short: `W[${JSON.stringify(name)}]`,
      hasTokenRows: /(^|\.)(embed_tokens|lm_head|wte)\.weight$/.test(name),
    }),
    token: (id) => texts.get(id),
  };
}
