import { describe, expect, test } from 'vitest';
import { checkInstruction, CONSTRAINT_IDS, validateInstruction } from '../../main/benches/ifbench/check';
import { HAS_IFBENCH_DATA, ifbenchLines } from '../support/ifbench';

describe.skipIf(!HAS_IFBENCH_DATA)("upstream's data (set IFBENCH_DATA to its folder)", () => {
  test.each(['test', 'train'])('every %s verdict as published agrees, strict and loose', async (set) => {
    const vectors = ifbenchLines('vectors.jsonl').filter((vector) => vector.set === set && !vector.advisory);
    expect([...new Set(vectors.map((vector) => vector.instruction_id))].sort()).toEqual(CONSTRAINT_IDS[set]);
    const disagreements = [];
    for (const { id, instruction_id, kwargs, response, strict, loose } of vectors) {
      const { as_published: ours } = await checkInstruction({ id: instruction_id, kwargs }, response);
      if (ours.strict !== strict || ours.loose !== loose) disagreements.push({ id, instruction_id, ours });
    }
    expect(disagreements).toEqual([]);
  });

  test('every instruction of the test prompts is valid', () => {
    const instructions = ifbenchLines('IFBench_test.jsonl').flatMap((row) =>
      row.instruction_id_list.map((id, i) => ({ id, kwargs: row.kwargs[i] })),
    );
    expect(instructions).toHaveLength(344);
    expect(() => instructions.forEach(validateInstruction)).not.toThrow();
  });
});
