import { join } from 'node:path';
import { PACKAGE_ROOT } from '../../common/package';

/** The example rollouts with their rows. `npm run bench -- bench/examples` makes it. */
export const EXAMPLES_PATH = join(PACKAGE_ROOT, 'resources', 'rollouts', 'examples.zip');
