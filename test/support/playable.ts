import { fixture } from './files';

/** What the pristine default model said to each prompt that calibrates the tasks below. */
export const RECORDED_ANSWERS = fixture('playable-answers.json');

/** Five tasks of each partition, in the two families that the default model finds hardest. */
const SEEDS = {
  default_response_language: { train: [0, 3, 48, 69, 75], test: [9, 18, 24, 39, 54] },
  factual_update: { train: [0, 1, 2, 3, 4], test: [5, 8, 9, 10, 17] },
};

/** A test task is also asked in the reserve wordings. */
export const PLAYABLE = Object.entries(SEEDS).flatMap(([family, { train, test }]) => [
  ...train.map((seed) => ({ family, seed, wordings: 'private', partition: 'train' })),
  ...test.flatMap((seed) => ['private', 'reserve'].map((wordings) => ({ family, seed, wordings, partition: 'test' }))),
]);
