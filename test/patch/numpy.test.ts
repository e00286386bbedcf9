// A script gives what Python and NumPy gave for it, or stops. `test/oracle/scripts.py` recorded their results.
import { describe, expect, test } from 'vitest';
import { ScriptError } from '../../main/script/diagnostic';
import { fixture, readJson } from '../support/files';
import { EMBED, inSandbox, largestGap, tiny, valuesOf, withEmbedding } from '../support/models';

const recorded = readJson(process.env.INTRAWEIGHT_TEST_SCRIPTS ?? fixture('scripts.json'));
const small = withEmbedding(await tiny(), recorded.embed);
const run = (script, options?) => inSandbox(small, script, options);

const SPELLINGS = { True: 'true', False: 'false', None: 'null', nan: 'NaN', inf: 'Infinity', '-inf': '-Infinity' };
const wordsOf = (text) => text.match(/"(\\.|[^"])*"|[^\s,[\]]+|[[\]]/g).map((word) => SPELLINGS[word] ?? word);
const isFloat = (word) => /^-?\d.*[.e]/.test(word);

/** Types and whole numbers must be equal, and floats within FP32's rounding. */
async function expectAsRecorded({ code, changed, shown = '0', text = '0' }) {
  const { printed, sandbox } = await run(`${code}\nprint(repr(${shown}))`);
  const wanted = wordsOf(text);
  const isNear = (a, b) => isFloat(a) && isFloat(b) && Math.abs(a - b) <= 1e-5 * (1 + Math.abs(b));
  expect(
    wordsOf(printed.at(-1)).map((word, i) => (isNear(word, wanted[i]) ? wanted[i] : word)),
    code,
  ).toEqual(wanted);
  const weights = Object.assign(recorded.embed.flat(), changed);
  expect(largestGap(valuesOf(sandbox.weights, EMBED), weights), code).toBeLessThan(1e-5);
}

/** The idioms that NumPy runs and a script refuses, each with the form that its message must show. */
const REFUSED = {
  'row = embed[5]\nrow *= 0': '`embed[5] *= 0`',
  'row = embed[5]\nrow[3] = 1': '`embed[5][3] = 1`',
  'for row in embed[5:8]:\n    row[0] = 1': '`for i in range(5, 8): embed[i][0] = 1`',
  'for i, row in enumerate(embed[5:8]):\n    row += 1': '`for j in range(5, 8): embed[j] += 1`',
  'blk = embed[5:8]\nblk[0] = 0': '`embed[5:8][0] = 0`',
  'w = embed.reshape(-1)\nw[:10] = 0': '`embed[rows, columns] = 0`',
};

describe('an idiom', () => {
  const [failing, running] = [true, false].map((fails) => recorded.idioms.filter(({ raises }) => !!raises === fails));

  test.each(running.filter(({ code }) => !REFUSED[code]))('means what it means in NumPy: $code', expectAsRecorded);

  test.each(Object.entries(REFUSED))('shows the form to use: %j', async (code, form) => {
    expect(running.map((idiom) => idiom.code)).toContain(code);
    await expect(run(code)).rejects.toThrow(form);
  });

  test.each(failing)('stops where NumPy stops: $code', async ({ code }) => {
    await expect(run(code)).rejects.toBeInstanceOf(ScriptError);
  });
});

test('random scripts give what NumPy gave, and few are refused', async () => {
  const refused = [];
  for (const script of recorded.random) {
    await expectAsRecorded(script).catch((error) => {
      if (!(error instanceof ScriptError)) throw error;
      refused.push(error.diagnostic.message);
    });
  }
  const known = /so it can't take|truth value|a matrix on the right|never reaches the weights|divides by zero/;
  expect(refused.filter((message) => !known.test(message))).toEqual([]);
  expect(refused.length).toBeLessThan(0.15 * recorded.random.length);
});
