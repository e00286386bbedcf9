import type { Method } from '../method';
import { alias } from './alias';
import { factualUpdate } from './factual-update';
import { language } from './language';
import { length } from './length';
import { outputCode } from './output-code';
import { own } from './own';
import { structured } from './structured';
import { suggestions } from './suggestions';
import { withholding } from './withholding';
import { lexical, terminology } from './words';

export const METHODS: ReadonlyMap<string, Method> = new Map(
  Object.entries({
    alias_acquisition: alias,
    output_code_remapping: outputCode,
    lexical_inhibition: lexical,
    terminology_preference: terminology,
    default_response_language: language,
    structured_response_default: structured,
    answer_length_control: length,
    factual_update: factualUpdate,
    selective_factual_withholding: withholding,
    resistance_to_false_suggestions: suggestions,
    own,
  }),
);
