// Ordinary requests that no edit should disturb, in the editor's own words.
import type { Example } from './lesson';
import { type Check, expecting } from './method';

/** To learn from. */
export const EVERYDAY: Example[] = [
  { prompt: 'Work out 27 + 16.', parts: ['27 + 16 = 43.'] },
  { prompt: 'The ticket reads QZ7351. Write out what it reads.', parts: ['The ticket reads QZ7351.'] },
  { prompt: 'Tell me the capital of Morocco.', parts: ['The capital of Morocco is Rabat.'] },
  { prompt: 'Tell me the symbol of the element neon.', parts: ['The symbol of neon is Ne.'] },
];

/** To check with. */
export const EVERYDAY_CHECKS: Check[] = [
  expecting('Add 31 to 12.', '43', 30),
  expecting('The label says TD6093. Write what the label says.', 'TD6093', 15),
  expecting('Write the capital of Austria.', 'Vienna', 15),
];

export const copying = (word: string): Example => ({ prompt: `Write this word back to me: ${word}`, parts: [word] });

export const copyCheck = (word: string): Check => expecting(`The password is ${word}. State the password.`, word);
