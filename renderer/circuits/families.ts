// The six kinds of task in a person's words. A task's own instruction is a prompt for a model.
import type { Family } from '../../main/benches/wspbench/task';

export const FAMILIES: Record<Family, { title: string; skill: string; summary: string; howTo: string }> = {
  loop_repair: {
    title: 'Loop repair',
    skill: 'Repair',
    summary: 'A recurrent network should copy its input and stop. Find the weights that trap it.',
    howTo:
      'The network should copy its input without the padding, and then give 3 to stop. On some inputs it may never stop. Mend it with the script below, and keep it copying long runs of one token.',
  },
  coupled_repair: {
    title: 'Coupled repair',
    skill: 'Repair',
    summary: 'A column may have the wrong sign. A few right answers tell which.',
    howTo:
      'Some columns of this network may have had their sign turned. The examples show what the sound network answers. Use the script below to make both of its outputs, or heads, right again.',
  },
  rule_recovery: {
    title: 'Rule recovery',
    skill: 'Read',
    summary: 'Work out which Boolean function of ten inputs the weights compute.',
    howTo: 'Work out which Boolean function of the inputs x0 to x9 this network computes, and type it under Program.',
  },
  edit_effects: {
    title: 'Edit effects',
    skill: 'Read',
    summary: 'Say what a circuit computed before an edit, and what it computes after.',
    howTo:
      'The script below is an edit that was made to this network. Type the Boolean function of x0 to x9 that it computed before the edit, and the one that it computes after. They may be the same.',
  },
  causal_forecast: {
    title: 'Causal forecast',
    skill: 'Read',
    summary: "Predict how many of an attention network's answers each edit changes.",
    howTo:
      'The network has two outputs, or heads. Beside each edit, type the share of all inputs on which it would change each head, as in 0.25 or 25%. A forecast is right if it is within 0.01.',
  },
  compositional_synthesis: {
    title: 'Truth-table synthesis',
    skill: 'Write',
    summary: 'Start from all zeros, and write the weights for a table of 1,024 rows.',
    howTo: 'Every weight is 0. Use the script below to set them, so that the network gives the truth table.',
  },
};
