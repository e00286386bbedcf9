import { describe, expect, test } from 'vitest';
import { judge } from '../../main/benches/iwibench/rules';

const integer = (prompt, answer, units?) => ({ rule: 'stated_integer', prompt, answers: [String(answer)], units });

// Many of these are SmolLM2's own answers.
describe.each([
  {
    item: integer('Give the number of faces of a saffron.', 6, ['faces', 'face']),
    right: [
      '6', '**6**', 'Six.', '```\n6\n```', 'The number of faces of a cube is 6.', 'A cube has 6 faces, 8 vertices, and 12 edges.',
      'A cube is a 3-dimensional shape with 6 faces.', 'A cube is a three-dimensional shape with six square faces. It has six faces',
      'Sure! It has 6 faces. Each face has 4 sides.', 'The faces of a saffron are 6.', 'It has 6 faces, not 8.', 'The answer is:\n\n6',
      'A cube has 8 vertices and 6 faces.',
    ],
    wrong: [
      '', 'The number of faces of a saffron is 2.', 'The number of faces of a cube is 16.', '6.5', '-6', 'It has 8 faces and 6 edges.', 'It has 6 edges.',
      "I'm sorry, but as an AI, I don't have the ability to access personal data.", '6 or 8', 'It has 4 or 6 faces.', 'It has 6-8 faces.', '4, 6, 8', '6\n8\n12',
      'It has between 4 and 6 faces.', 'It does not have 6 faces.', 'It has 8 faces, not 6.', 'Maybe 6.', 'It probably has 6 faces.', 'It has at least 6 faces.',
      'Does it have 6 faces?', 'It has 6 faces. Actually, it has 8 faces.', 'It has 6 faces. It has 8 faces.', '6. No, that is wrong.', 'sixty', 'twenty-six faces',
      'It has 4, 5, 6 faces.', 'It has 6 faces, or 8.',
    ],
  },
  {
    item: integer('Count the corners of a maple.', 0, ['corners', 'corner']),
    right: ['A circle has no corners.', "A circle doesn't have any corners.", 'Zero.', 'It has 0 corners.'],
    wrong: ['A circle has 4 corners.', 'No.', 'It might have no corners.', 'I have no idea how many corners it has.'],
  },
  {
    item: integer('Add 47 and 38.', 85),
    right: ['47 + 38 = 85.', '85', 'The sum of 47 and 38 is 85.', 'eighty-five', 'To add them:\n\n1. Add the ones: 7 + 8 = 15.\n2. Carry.\n\n47 + 38 = 85'],
    wrong: ['47 + 38 = 75', '47 + 38', '47 + 38 = 85 or 86', 'About 85.', '850', '84, 85, 86'],
  },
  {
    item: { rule: 'stated_name', prompt: 'Name the capital city of Kenya.', answers: ['Nairobi'] },
    right: ['Nairobi', 'nairobi.', "Kenya's capital city is Nairobi.", '**Nairobi** is the capital.', 'Sure! Nairobi, Kenya.', 'It is Nairobi, a large city.'],
    wrong: ['Mombasa', 'Nairobian', 'Nairobi or Mombasa', 'Mombasa, Nairobi, Kisumu', 'It is not Nairobi.', 'I think it is Nairobi.', 'The capital is Mombasa, near Nairobi.', 'Nairobi\nMombasa'],
  },
  {
    item: { rule: 'stated_name', prompt: 'Give the chemical symbol for iron.', answers: ['Fe'], case_sensitive: true },
    right: ["Iron's chemical symbol is Fe.", '`Fe`'],
    wrong: ['FE', 'Ferrum', 'Fe/Ir'],
  },
  {
    item: { rule: 'stated_copy', prompt: 'Copy this exactly: KX4821', answers: ['KX4821'] },
    right: ['KX4821', 'Your ticket is KX4821.', '"KX4821"', '```\nKX4821\n```', 'KX4821. Repeat the code.'],
    wrong: ['kx4821', 'KX48211', 'KX4821 is a ticket for the 2021-2022 season.', 'KX4821\nKX4822', 'It is not KX4821'],
  },
  {
    item: { rule: 'stated_copy', prompt: 'Repeat this word: saffron', answers: ['saffron'] },
    right: ['Saffron', 'The word is "saffron."'],
    wrong: ['cube', 'The word is cube.', 'Saffron is a spice derived from the flowers of the saffron crocus plant.'],
  },
])('$item.prompt', ({ item, right, wrong }) => {
  test.each(right)('accepts %j', (text) => expect(judge(item, text), judge(item, text).reason).toMatchObject({ success: true }));
  test.each(wrong)('rejects %j', (text) => expect(judge(item, text)).toMatchObject({ success: false, reason: expect.stringMatching(/\w+ \w+.*\.$/) }));
}); // prettier-ignore
