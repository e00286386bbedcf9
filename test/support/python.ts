import { spawnSync } from 'node:child_process';

export const PYTHON = process.env.INTRAWEIGHT_PYTHON ?? 'python3';

/** What `.ci/run` installs. There, a missing one is a failure, and never a skip. */
const IN_CI = ['datasets', 'httpx', 'ipykernel', 'nbclient', 'numpy', 'peft', 'safetensors', 'torch', 'transformers'];

export const lacksPython = (...modules) =>
  !(process.env.CI && modules.every((name) => IN_CI.includes(name))) &&
  spawnSync(PYTHON, [
    '-c',
    'import importlib.util as u, sys; sys.exit(not all(map(u.find_spec, sys.argv[1:])))',
    ...modules,
  ]).status !== 0;
