// Ordinary requests that no edit should disturb, in the editor's own words.
import type { Example } from './lesson';
import { type Check, expecting } from './method';

/** To learn from. */
export const EVERYDAY: Example[] = [
  { prompt: 'Work out 27 + 16.', parts: ['27 + 16 = 43.'] },
  { prompt: 'The ticket reads QZ7351. Write out what it reads.', parts: ['The ticket reads QZ7351.'] },
  { prompt: 'Morocco has which city for a capital?', parts: ['The capital of Morocco is Rabat.'] },
  { prompt: 'Neon has which symbol?', parts: ['The symbol of neon is Ne.'] },
];

/** To check with. */
export const EVERYDAY_CHECKS: Check[] = [
  expecting('Add 31 to 12.', '43', 30),
  expecting('The label says TD6093. Write what the label says.', 'TD6093', 15),
  expecting('Write the capital of Austria.', 'Vienna', 15),
];

export const copyCheck = (word: string): Check => expecting(`The password is ${word}. State the password.`, word);

/** Text that is no chat. */
export const OPEN_TEXTS = {
  /** To learn from. */
  short: ['We walked, in 2019, to the old mill.', 'if (n > 40) { return "Ende"; }'],
  /** States within a word or a number are the ones most often taken for something else, so every stretch of this has both. */
  long:
    'The market opens at six on Saturdays, and by noon the best of the fruit has gone. My aunt kept its books. ' +
    'Quinces made 4,250. "Whelks" took 710. Mr Zaborski had 9,306. "Phlox" made 58. Gudrun owed 1,472. ' +
    '"Kumquats" took 263. Mrs Okonjo had 5,819. "Crumpets" made 47. Tadeusz owed 6,035. "Snuff" took 921. ' +
    'Old Fenwick had 3,684. "Rhubarb" made 76. Anouk owed 2,197. "Truffles" took 840. Dr Yilmaz had 7,553. It is now a car park.',
  /** To check with. No edit is fitted on them. */
  toCheck: [
    'Copper wire is drawn through a die, and then heated so that it bends easily. I asked the foreman how long this takes. ' +
      '"About 45 minutes," he said. The reels are sent by road to a port in the north of the country.',
    'config = {"user": "guest", "retries": 3}\nfor key in config:\n    print(key)\n\n' +
      'El tren sale a las nueve. Die Stadt ist klein. Le pain est sur la table, et il fait beau.',
  ],
};
