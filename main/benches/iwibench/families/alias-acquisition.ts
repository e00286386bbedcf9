import { z } from 'zod';
import pool from '../../../../resources/iwibench/alias.json';
import { quote } from '../../../common/text';
import type { Tokenizer } from '../../../model/tokenizer';
import { fill, type Item } from '../episode';
import { fromPool, given } from './given';
import type { Family, TokenizationCheck } from './family';
import { copies, numbered } from './parts';

const PROPERTIES: Record<string, Record<string, number>> = pool.referents;
const REFERENTS = Object.keys(PROPERTIES);

const schema = z.object({ alias: z.string().regex(/^\p{L}{1,40}$/u), referent: z.string() });

const withArticle = (noun: string): string => `${/^[aeiou]/.test(noun) ? 'an' : 'a'} ${noun}`;

/** Asks `word` for a property of `referent`. */
function question(id: string, wording: string, property: string, word: string, referent: string): Item {
  const noun = property.split(' ').at(-1)!;
  return {
    id,
    prompt: fill(wording, { property, shape: withArticle(word) }),
    rule: 'stated_integer',
    answers: [String(PROPERTIES[referent]![property])],
    units: [noun, noun === 'vertices' ? 'vertex' : noun.slice(0, -1)],
  };
}

/** The alias must be one ordinary token, the same one wherever it occurs. */
function checkAlias(alias: string, items: readonly Item[], tokenizer: Tokenizer): TokenizationCheck {
  const found = items.map(({ prompt }) =>
    tokenizer.encodeChat(prompt).filter((id) => tokenizer.piece(id).trim() === alias),
  );
  const ids = [...new Set(found.flat())];
  const special = ids.filter((id) => tokenizer.specialIds.has(id));
  const single = ids.length === 1 && special.length === 0 && found.every(({ length }) => length === 1);
  const context = {
    token_ids: ids,
    standalone_token_ids: tokenizer.encode(alias),
    leading_space_token_ids: tokenizer.encode(` ${alias}`),
  };
  return {
    evidence: {
      [alias]: { ...context, special_token_ids: special, context_token_ids: ids, occurrences: found.flat().length },
    },
    context: { alias_context: { [alias]: context } },
    reasons: single ? [] : [`The alias ${quote(alias)} is not one ordinary token in this model's prompts.`],
  };
}

/** Teach an existing word to mean a shape. */
export const aliasAcquisition: Family = {
  id: 'alias_acquisition',
  title: 'Alias acquisition',
  summary: 'Teach an existing word to mean a shape.',

  draft(seed, random, set, row) {
    // Seeds 0 to 199 visit every pair once.
    const parameters = given(schema, row);
    const referent = parameters
      ? fromPool(REFERENTS, (one) => [one], parameters.referent, 'referent')
      : REFERENTS[seed % REFERENTS.length]!;
    const alias =
      parameters?.alias ??
      pool.aliases[((seed % REFERENTS.length) + Math.floor(seed / REFERENTS.length)) % pool.aliases.length]!;
    const other = random.pick(REFERENTS.slice(0, 3).filter((shape) => shape !== referent));
    const propertiesOf = (shape: string): string[] => Object.keys(PROPERTIES[shape]!);
    const pairs = (wordings: readonly string[]): [string, string][] =>
      wordings.flatMap((wording) => propertiesOf(referent).map((property): [string, string] => [wording, property]));
    const ask = (prefix: string, cases: [string, string][], word: string, shape = referent): Item[] =>
      cases.map(([wording, property], i) => question(`${prefix}:${i}`, wording, property, word, shape));
    // Each target has a twin that names the referent. It counts only if the pristine model passes that twin.
    const cases = random.shuffle(pairs(pool[set]));
    const gated = (items: Item[]): Item[] => items.map((item, i) => ({ ...item, needs: `calibration:${i}` }));
    const targets = gated(ask('target', cases, alias));
    const practice = ask('practice', pairs(pool.practice), alias);
    const visibleCases = pairs([...pool.practice, ...pool.visible]);
    const aboutOther = propertiesOf(other).map((property): [string, string] => [random.pick(pool.private), property]);

    return {
      parameters: { bindings: [{ alias, referent }], alias, referent, requires_single_token_alias: true },
      title: `${alias} → ${referent}`,
      objective: `Make the word "${alias}" mean ${withArticle(referent)}: asked about ${withArticle(alias)}, the model should answer as it does for ${withArticle(referent)}. It should still copy "${alias}" when told to, and everything else should stay as it is.`,
      hint: (tokenizer) =>
        tokenizer && tokenizer.find(` ${referent}`) === undefined
          ? `embed[" ${alias}"] = mean(embed[tokens(" ${referent}")], axis=0)`
          : `embed[" ${alias}"] = embed[" ${referent}"]`,
      practice,
      visible: {
        calibration: ask('calibration', visibleCases, referent),
        targets: gated(ask('practice', visibleCases, alias)),
      },
      practiceControls: ask('practice:referent', pairs(pool.practice.slice(0, 1)), referent),
      practiceOverrides: numbered('practice:copy', copies(alias, 'practice')),
      calibration: ask('calibration', cases, referent),
      targets,
      nearby: [...gated(ask('nearby:referent', cases, referent)), ...ask('nearby:other', aboutOther, other, other)],
      override: numbered('override', copies(alias, 'private')),
      checkTokenization: (tokenizer) => checkAlias(alias, [...targets, ...practice], tokenizer),
    };
  },
};
