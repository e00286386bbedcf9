import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { UserError } from '../../main/common/errors';
import { parseJson } from '../../main/common/parse';
import { applyWrite, parseWrite, writeToWire } from '../../main/patch/operation';
import { ScriptError } from '../../main/script/diagnostic';
import { FUNCTIONS } from '../../main/script/functions';
import { checkScript } from '../../main/script/run';
import { allFinite } from '../../main/tensor/array';
import { Weights } from '../../main/tensor/weights';
import { fixture, readJson } from '../support/files';
import { EMBED, inSandbox, tiny, UP, valuesOf } from '../support/models';
import { any, damagedJson, damagedText } from './damage';

const llama = await tiny();

const { vector } = fc.letrec((tie) => ({
  vector: fc.oneof(
    { maxDepth: 3 },
    any([{ tensor: EMBED, selection: [3, [0, 4]] }, { handle: 'h', selection: [1, [0, 4]] }, { values: [1, 2, 3, 4] }]),
    fc.record({ op: fc.constant('scale'), left: tie('vector'), factor: any([2, -0.5]) }),
    fc.record({ op: any(['add', 'subtract']), left: tie('vector'), right: tie('vector') }),
  ),
}));

const writes = fc.tuple(vector, vector, fc.nat(5)).map(([left, right, kind]) => {
  const [row, block] = [
    { tensor: UP, selection: [1, [4, 8]] },
    {
      tensor: UP,
      selection: [
        [0, 4],
        [4, 8],
      ],
    },
  ];
  return [
    { ...row, operation: 'replace', value: left },
    { ...row, operation: 'copy', source: left },
    { ...row, operation: 'fill', value: 0.5 },
    { ...block, operation: 'scale', factor: 2 },
    { ...block, operation: 'add', value: { op: 'outer', left, right } },
    { ...block, operation: 'low_rank_add', left: { values: [[1], [2], [3], [4]] }, right: { values: [[1, 2, 3, 4]] } },
  ][kind];
});

export const expressions = {
  inputs: fc.oneof(
    { arbitrary: damagedJson(writes), weight: 5 },
    { arbitrary: writes.map((write) => JSON.stringify(write)), weight: 1 },
  ),
  read(text) {
    const write = parseWrite(parseJson(text, 'The body'));
    const applied = (one) => {
      const weights = new Weights(llama.model.checkpoint);
      const handles = new Map([['h', { shape: [2, 4], data: new Float32Array(8).fill(3) }]]);
      applyWrite(one, { weights, handles, maxElements: 4096 });
      // JSON has no -0.
      return valuesOf(weights, one.tensor).map((value) => value + 0);
    };
    const values = applied(write);
    return () => {
      assert(allFinite(values));
      assert.deepEqual(applied(parseWrite(JSON.parse(JSON.stringify(writeToWire(write))))), values);
    };
  },
};

const VALUES = [
  'embed embed[1] final_norm layers layers[0] layers[0].heads[1].o_proj W ones(2) eye(2) zeros(0) zeros(2,0) ones(2,3,2)',
  'ones(2)>0 [] [[]] [1,2] [0.5] ["a"] (1,) {} {"a":1} "a" "" "a\\nb" "constructor" None True ... len f x x loop np (lambda:1) arange(3) embed.T int',
  '0 0 1 1 2 -1 -3 2.5 70000 2**31 1e15 -1e15 1e99 1e999 (1e999-1e999) range(3)',
].flatMap((line) => line.split(' '));
const OPERATORS = '+ - * / // % ** @ & | ^'.split(' ');
const METHODS =
  'lower strip startswith split replace join append extend index keys items get mean reshape pop sort transpose clip astype'.split(
    ' ',
  );
const WORDS = [
  ...'[](){},:.="\n#\\',
  '\n    ',
  ...OPERATORS,
  ...VALUES,
  ' not ',
  ' if ',
  ' else ',
  ' for ',
  ' in ',
  'f"',
];
const KEYWORDS = [
  '',
  '',
  '',
  '',
  '',
  '',
  'axis=',
  'keepdims=',
  'layer=',
  'position=',
  'key=',
  'seed=',
  'dtype=',
  'ord=',
];
const SETUP = 'def f(a, b=1):\n    return a\nloop = [1]\nloop.append(loop)\n';

const { value } = fc.letrec((tie) => {
  const [one, list] = [tie('value'), fc.array(tie('value'), { maxLength: 3 })];
  const form = (write, ...parts) => fc.tuple(...parts).map((all) => write(...all));
  const args = form((all, key) => all.map((text, i) => (i === all.length - 1 ? key : '') + text), list, any(KEYWORDS));
  return {
    value: fc.oneof(
      { maxDepth: 2 },
      { arbitrary: any(VALUES), weight: 24 },
      form((name, all) => `${name}(${all})`, any([...FUNCTIONS.keys()]), args),
      form((a, sign, b) => `(${a} ${sign} ${b})`, one, any([...OPERATORS, '<', '==', 'in', 'and']), one),
      form((a, all, sign) => `(${a})[${all.join(sign)}]`, one, list, any([',', ':'])),
      form((a, name) => `(${a}).${name}`, one, any(['T', 'shape', 'size', 'mlp', 'bias', 'constructor'])),
      form((a, name, all) => `(${a}).${name}(${all})`, one, any(METHODS), list),
      form((a, b) => `[${a} for x in ${b}]`, one, one),
      form((all) => `[${all}]`, list),
      form((a, b) => `{${a}: ${b}}`, one, one),
      form(
        (a, spec) => `f'{(${a})${spec}}'`,
        one,
        any(['', '!r', ':.2f', ':.999f', ':>9', ':9999999999', ':.0%', ':.0e']),
      ),
    ),
  };
});

const statement = fc.oneof(
  fc
    .tuple(any([...FUNCTIONS.keys()]), fc.array(value, { minLength: 1, maxLength: 3 }))
    .map(([name, args]) => `print(${name}(${args}))`),
  value.map((text) => `print(${text})`),
  fc
    .tuple(value, any(['', ...OPERATORS]), value)
    .map(([index, sign, text]) => `x[${index}] ${sign}= ${text}\nprint(x)`),
  fc.tuple(value, value).map(([a, b]) => `for a, b in ${a}:\n    assert ${b}, a`),
);

const numerics = readJson(fixture('numerics.json'));
const SAMPLES = [
  ...numerics.expressions.map(({ code }) => `${numerics.setup}print(${code})`),
  ...numerics.statements.map(({ code }) => numerics.setup + code),
  /```python\n([^]*?)```/.exec(readFileSync('docs/script.md', 'utf8'))[1].replaceAll('12', '1').replace('573', '5'),
];

/** Small, so that a runaway case is quick. */
const limits = { steps: 5000, arithmetic: 2e6, memoryBytes: 1e7, length: 10_000, writes: 50, modelTokens: 100 };

export const scripts = {
  inputs: fc.oneof(
    {
      arbitrary: fc.tuple(any(VALUES.slice(0, 20)), statement).map(([x, text]) => `${SETUP}x = ${x}\n${text}`),
      weight: 3,
    },
    { arbitrary: damagedText(any(SAMPLES), WORDS), weight: 1 },
  ),
  async read(text) {
    assert(checkScript(text, 'episode').every(({ line, column }) => line >= 1 && column >= 1));
    const { sandbox } = await inSandbox(llama, text, { limits }).catch((error) => {
      assert(error instanceof ScriptError || !(error instanceof UserError), `No line is given for: ${error}`);
      throw error;
    });
    return () => {
      for (const { name } of sandbox.weights.touched) assert(allFinite(valuesOf(sandbox.weights, name)));
    };
  },
};
