import { expect, test } from 'vitest';
import { OVER_LIMIT } from './support/over-limit';

test.each(OVER_LIMIT)('past its limit: %s', async (_, make, read, refusal) => {
  await expect(async () => read(make())).rejects.toMatchObject({
    name: 'UserError',
    message: expect.stringMatching(refusal),
  });
});
