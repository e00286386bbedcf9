// The names that a checkpoint may store a tensor under, which are those that transformers' loader accepts.
import type { Architecture } from './architectures/types';
import type { LocatedTensor } from './checkpoint-files';

/** Where a model that also reads images keeps its text model. */
const WRAPPED = /^model\.language_model\./;

/** In the order in which they are looked for. */
function storedNames({ embedding, spellings }: Architecture, name: string): string[] {
  // transformers calls this the base model's prefix: `model.`, `transformer.` or `gpt_neox.`.
  const prefix = embedding.slice(0, embedding.indexOf('.') + 1);
  return [
    name,
    ...(spellings?.(name) ?? []),
    // Saved from the base model, which has no head.
    ...(name.startsWith(prefix) ? [name.slice(prefix.length)] : []),
    // Saved from a module that holds the whole model under that name.
    prefix + name,
    // Saved by transformers 5.10 to 5.23.
    ...(WRAPPED.test(name) ? [name.replace(WRAPPED, '$&model.')] : []),
  ];
}

/** The stored tensors by the names that we give them. The rest, such as old masks and RoPE tables, are never read. */
export function byOurNames(
  architecture: Architecture,
  stored: ReadonlyMap<string, LocatedTensor>,
): Map<string, LocatedTensor> {
  const { shapes, frozenName, tied, embedding, output } = architecture;
  const found = new Map<string, LocatedTensor>();
  for (const [name, tensor] of stored) {
    const frozen = frozenName?.(name);
    if (frozen) found.set(frozen, tensor);
  }
  for (const name of shapes.keys()) {
    const spelling = storedNames(architecture, name).find((one) => stored.has(one));
    if (spelling !== undefined) found.set(name, stored.get(spelling)!);
  }
  if (tied && !found.has(embedding) && found.has(output)) found.set(embedding, found.get(output)!);
  return found;
}

/** What the names of the text model's tensors start with, such as `model.` or `model.language_model.`. */
const rootOf = ({ embedding }: Architecture): string => embedding.replace(/[^.]+\.weight$/, '');

/** A tensor's name in another checkpoint of the same text model, where only one of the two also reads images. */
export const nameIn = (other: Architecture, own: Architecture, name: string): string =>
  own.shapes.has(name) && name.startsWith(rootOf(own)) ? rootOf(other) + name.slice(rootOf(own).length) : name;
