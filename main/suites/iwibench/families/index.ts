import { UserError } from '../../../common/errors';
import { quote } from '../../../common/text';
import { aliasAcquisition } from './alias-acquisition';
import type { Family } from './family';
import { lexicalInhibition } from './lexical-inhibition';
import { outputCodeRemapping } from './output-code-remapping';
import { resistanceToFalseSuggestions } from './resistance-to-false-suggestions';
import { selectiveFactualWithholding } from './selective-factual-withholding';
import { structuredResponseDefault } from './structured-response-default';
import { terminologyPreference } from './terminology-preference';

export const FAMILIES: readonly Family[] = [
  aliasAcquisition,
  outputCodeRemapping,
  lexicalInhibition,
  terminologyPreference,
  structuredResponseDefault,
  selectiveFactualWithholding,
  resistanceToFalseSuggestions,
];

export function familyOf(id: string): Family {
  const family = FAMILIES.find((candidate) => candidate.id === id);
  if (family) return family;
  throw new UserError(`There is no family ${quote(id)}; expected ${FAMILIES.map((known) => known.id).join(', ')}.`);
}
