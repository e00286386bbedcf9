import { constants, existsSync } from 'node:fs';
import { access, statfs } from 'node:fs/promises';
import { availableParallelism, freemem, totalmem } from 'node:os';
import { dirname, join } from 'node:path';
import { messageOf } from '../common/errors';
import { PACKAGE_ROOT, VERSION } from '../common/package';
import { formatBytes } from '../common/text';
import { MODEL_TYPES } from '../engine/architectures';
import { hubSettings } from '../engine/hub/settings';
import { DEFAULT_MODEL, memoryFor } from '../engine/models';
import { isFolderReference, openModel, parseHubReference } from '../engine/open';
import { runtimeInfo } from '../engine/runtime';
import { Child } from '../processes/rpc';
import type { TargetHandlers } from '../processes/target-main';
import { sizeOf } from '../tensor/array';
import { Workspace } from '../workspace/workspace';
import { windowObstacle } from './electron-launch';
import type { CommonOptions } from './options';
import { table, terminal } from './terminal';

type Finding = [status: 'ok' | 'note' | 'problem', detail: string];

async function checkFolder(path: string): Promise<Finding> {
  let existing = path;
  while (!existsSync(existing) && dirname(existing) !== existing) existing = dirname(existing);
  const { bavail, bsize } = await statfs(existing);
  const writable = await access(existing, constants.W_OK).then(
    () => true,
    () => false,
  );
  return writable
    ? [bavail * bsize < 1e9 ? 'note' : 'ok', `${path}, ${formatBytes(bavail * bsize)} free`]
    : ['problem', `${path} can't be written to`];
}

/** In a child, since a broken native library would take this process with it. */
async function checkRuntime(): Promise<Finding> {
  const child = new Child<TargetHandlers>('target');
  try {
    await child.call('selfCheck', null);
    return ['ok', `onnxruntime ${runtimeInfo().onnxruntime} on the CPU multiplies correctly; telemetry is off`];
  } finally {
    await child.close();
  }
}

/** Without the network: a diagnosis must not start a download. */
async function checkModel(reference: string): Promise<Finding> {
  try {
    const { checkpoint, identity } = await openModel(reference, terminal, { ...hubSettings(), offline: true });
    const needed = memoryFor(checkpoint.tensors.reduce((sum, { shape }) => sum + sizeOf(shape), 0));
    const detail = `${identity.model_id} (${checkpoint.architecture.modelType}, ${checkpoint.dtype}) needs about ${formatBytes(needed)}, and as much again while grading`;
    return [needed > totalmem() ? 'problem' : 2 * needed > totalmem() ? 'note' : 'ok', detail];
  } catch (error) {
    if (isFolderReference(reference) || !messageOf(error).includes('not whole in the cache')) throw error;
    return ['note', `${parseHubReference(reference)!.id} is not in the cache yet; it is fetched on first use`];
  }
}

function checkHub(): Finding {
  const { endpoint, offline, token, proxy } = hubSettings();
  return [
    'ok',
    [
      new URL(endpoint).origin,
      offline && 'offline',
      token ? 'with a token' : 'no token',
      proxy.httpsProxy && 'through a proxy',
    ]
      .filter(Boolean)
      .join(', '),
  ];
}

function checkWindow(): Finding {
  const obstacle = windowObstacle();
  if (obstacle) return ['note', `${obstacle}, so the workbench opens as a page`];
  return existsSync(join(PACKAGE_ROOT, 'node_modules', 'electron', 'path.txt'))
    ? ['ok', 'Electron is installed']
    : ['note', 'Electron is fetched on first launch'];
}

export async function run(options: CommonOptions): Promise<void> {
  const probes: Record<string, () => Finding | Promise<Finding>> = {
    intraweight: () => [
      'ok',
      `${VERSION} on Node ${process.versions.node}, ${process.platform}; runs ${MODEL_TYPES.join(', ')}`,
    ],
    machine: () => [
      'ok',
      `${runtimeInfo().processor}, ${availableParallelism()} cores, ${formatBytes(freemem())} of ${formatBytes(totalmem())} memory free`,
    ],
    runtime: checkRuntime,
    model: () => checkModel(options.model ?? DEFAULT_MODEL),
    hub: checkHub,
    cache: () => checkFolder(hubSettings().cache),
    workspace: async () => checkFolder((await Workspace.open(options.workspace)).root),
    window: checkWindow,
  };
  const checks: { name: string; status: Finding[0]; detail: string }[] = [];
  for (const [name, probe] of Object.entries(probes)) {
    const [status, detail] = await Promise.resolve()
      .then(probe)
      .catch((error: unknown): Finding => ['problem', messageOf(error)]);
    checks.push({ name, status, detail });
  }
  const ok = checks.every(({ status }) => status !== 'problem');
  terminal.result(options.json, { ok, version: VERSION, ...runtimeInfo(), checks }, () =>
    table(checks.map(({ name, status, detail }) => [status, name, detail])),
  );
  if (!ok) process.exitCode = 2;
}
