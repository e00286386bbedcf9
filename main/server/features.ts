// Every feature, in the order in which `--help` lists their commands.
import { backdoor } from '../benches/backdoor';
import { ifbench } from '../benches/ifbench';
import { iwibench } from '../benches/iwibench';
import { workspacebench } from '../benches/workspacebench';
import { wspbench } from '../benches/wspbench';
import { lessons } from '../lessons';
import { review } from '../review';
import { sideEffects } from '../side-effects';
import { workbench } from '../workbench';

export const FEATURES = [
  workbench,
  iwibench,
  review,
  wspbench,
  ifbench,
  backdoor,
  workspacebench,
  sideEffects,
  lessons,
] as const;
