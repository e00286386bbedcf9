// WorkspaceBench's items as the probe shows them.
import { UserError } from '../../common/errors';
import { clip, formatCount } from '../../common/text';
import type { Host } from '../../harness/host/host';
import type { Guess } from '../../infer/probe';
import type { OpenModel } from '../../model/open';
import type { Tokenizer } from '../../model/tokenizer';
import { type Item, selectItems } from './banks/bank';
import { BankFolder } from './banks/bank-folder';
import { type Hidden, hiddenOf } from './banks/hidden';
import { FAMILIES, familyNamed } from './families';
import type { Family } from './family';
import { hiddenWords, namesHidden } from './marks';
import { wordFor } from './numerals';
import { planOf, tokenCount } from './plan';
import { answersOf, inputOf } from './render';

/** Without a folder, our own banks. */
interface BankKey {
  folder?: string;
  family: string;
}

const MAX_CHARACTERS = 16_384;
const MAX_TOKENS = 2048;
const LISTED_CHARACTERS = 400;

/** Matching ignores case, so one spelling stands for all. */
const distinct = (words: readonly string[]): string[] => [
  ...new Map(words.map((word) => [word.toLowerCase(), word])).values(),
];

const bankFolderOf = async (host: Host, folder: string | undefined): Promise<BankFolder> =>
  BankFolder.open(folder === undefined ? undefined : await host.opened(folder));

export async function listFamilies(host: Host, folder: string | undefined) {
  const bankFolder = await bankFolderOf(host, folder);
  return FAMILIES.filter((family) => bankFolder.pathOf(family)).map(({ name, hidden }) => ({ name, hidden }));
}

async function bankOf(host: Host, { folder, family: name }: BankKey) {
  const [bankFolder, family] = [await bankFolderOf(host, folder), familyNamed(name)];
  // Either may be a link that leads out of the folder.
  for (const path of folder === undefined ? [] : [bankFolder.pathOf(family), bankFolder.optionsOf(family)])
    if (path !== undefined) await host.paths.require(path);
  return bankFolder.bankOf(family);
}

/** A faulty item is listed too, and says what is wrong when it is opened. */
export async function listItems(host: Host, key: BankKey) {
  const { family, items } = await bankOf(host, key);
  return items.map((item) => {
    try {
      const hidden = distinct(hiddenWords(hiddenOf(family, item))).join(', ');
      return { id: item.id, text: clip(inputOf(item).text, LISTED_CHARACTERS), hidden };
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      return { id: item.id, text: "This item can't be read.", hidden: '' };
    }
  });
}

/** Each part of the hidden content, and whether one token can name it. */
function partsOf({ units, numbers }: Hidden, tokenizer: Tokenizer) {
  const parts = [
    ...(numbers?.targets ?? []).map((value) => [String(value), wordFor(value) ?? []].flat()),
    ...units.filter(({ need }) => need !== 'foil').map(({ forms }) => distinct(forms.map(({ text }) => text))),
  ];
  return parts
    .filter((forms) => forms.length > 0)
    .map((forms) => ({ forms, inReach: forms.some((form) => tokenCount(form, tokenizer) === 1) }));
}

function planFor(model: OpenModel, family: Family, item: Item) {
  const { layers: depth, context } = model.checkpoint.architecture.dimensions;
  const plan = planOf(family, item, { tokenizer: model.tokenizer, depth });
  const most = Math.min(MAX_TOKENS, context);
  if (plan.tokens.length <= most && plan.text.length <= MAX_CHARACTERS) return plan;
  const [found, limit, unit] =
    plan.tokens.length > most ? [plan.tokens.length, most, 'tokens'] : [plan.text.length, MAX_CHARACTERS, 'characters'];
  throw new UserError(
    `This item has ${formatCount(found)} ${unit}; the probe takes up to ${formatCount(limit)}${limit === context ? ", which is this model's context" : ''}. Choose a shorter one.`,
  );
}

export async function openItem(host: Host, key: BankKey & { id: string }) {
  const [bank, { model }] = [await bankOf(host, key), await host.loaded()];
  const [{ family }, item] = [bank, selectItems(bank, { items: [key.id] })[0]!];
  const [plan, hidden] = [planFor(model, family, item), hiddenOf(family, item)];
  const words = hiddenWords(hidden);
  const question = family.gate?.question;
  return {
    plan,
    /** From 1, of the first guess that names the hidden content. 0 if none does. */
    rankIn: (guesses: readonly Guess[]): number =>
      1 + guesses.findIndex(({ id }) => namesHidden(hidden, model.tokenizer.piece(id))),
    describe: () => ({
      text: plan.text,
      tokens: plan.tokens,
      positions: plan.positions,
      layers: plan.layers,
      kind: family.hidden,
      control: hidden.control ?? false,
      parts: partsOf(hidden, model.tokenizer),
      /** What a judge looks for, where that is more than the words. */
      gist: hidden.choices.flatMap(({ golds }) => golds).filter((gold) => !words.includes(gold)),
      onlyPhrasesCount: hidden.units.some(({ need, multiToken }) => need === 'required' && multiToken),
      answers: question ? distinct(answersOf(item)) : [],
      /** They answer a further question, and don't continue the text. */
      answersIfAsked: question !== 'continue' && question !== 'as_is',
    }),
  };
}
