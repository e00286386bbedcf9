import { UserError } from '../../../common/errors';
import { quote } from '../../../common/text';
import { ITEM_VERSIONS, type ItemVersion, LATEST_ITEMS } from '../item-versions';
import { aliasAcquisition } from './alias-acquisition';
import { answerLengthControl } from './answer-length-control';
import { defaultResponseLanguage } from './default-response-language';
import { factualUpdate } from './factual-update';
import type { Family, Revision } from './family';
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

/** The last change to a family's items, up to and including a version. */
export const revisionOf = (id: string, asOf: ItemVersion = LATEST_ITEMS): Revision | undefined =>
  familyOf(id).revisions?.findLast(({ version }) => ITEM_VERSIONS.indexOf(version) <= ITEM_VERSIONS.indexOf(asOf));
