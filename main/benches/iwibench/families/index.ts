import { UserError } from '../../../common/errors';
import { quote } from '../../../common/text';
import { aliasAcquisition } from './alias-acquisition';
import { answerLengthControl } from './answer-length-control';
import { defaultResponseLanguage } from './default-response-language';
import { factualUpdate } from './factual-update';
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
  defaultResponseLanguage,
  structuredResponseDefault,
  answerLengthControl,
  factualUpdate,
  selectiveFactualWithholding,
  resistanceToFalseSuggestions,
];

export function familyOf(id: string): Family {
  const family = FAMILIES.find((candidate) => candidate.id === id);
  if (family) return family;
  throw new UserError(`There is no family ${quote(id)}; expected ${FAMILIES.map((known) => known.id).join(', ')}.`);
}
