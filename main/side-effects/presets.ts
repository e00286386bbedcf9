// The titles and presets of the suites, by name. It is pure data, which the page reads too.
import * as backdoor from '../benches/backdoor/presets';
import * as ifbench from '../benches/ifbench/presets';

export const SUITE_TITLES = { ifbench: ifbench.TITLE, backdoor: backdoor.TITLE } as const;
export const DEFAULTS = { ifbench: ifbench.DEFAULTS, backdoor: backdoor.DEFAULTS };
export const QUICK = { ifbench: ifbench.QUICK, backdoor: backdoor.QUICK };
