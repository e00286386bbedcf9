import { UserError } from '../../../common/errors';
import { quote } from '../../../common/text';
import { aliasAcquisition } from './alias-acquisition';
import type { Family } from './family';

export const FAMILIES: readonly Family[] = [aliasAcquisition];

export function familyOf(id: string): Family {
  const family = FAMILIES.find((candidate) => candidate.id === id);
  if (family) return family;
  throw new UserError(`There is no family ${quote(id)}; expected ${FAMILIES.map((known) => known.id).join(', ')}.`);
}
