import { constants, existsSync } from 'node:fs';
import { access, statfs } from 'node:fs/promises';
import { availableParallelism, freemem, totalmem } from 'node:os';
import { dirname, join } from 'node:path';
import { messageOf } from '../common/errors';
import { PACKAGE_ROOT, VERSION } from '../common/package';
import { formatBytes } from '../common/text';
import { MODEL_TYPES } from '../model/architectures';
import { cudaLinks, cudaObstacle, hasCudaLibraries, installCuda } from '../compute/cuda';
import { type Execution, memoryFor, needsLowMemory, ON_CPU, type Provider } from '../compute/execution';
import { type HubSettings, hubSettings } from '../model/hub/settings';
import { DEFAULT_MODEL } from '../model/models';
import { isFolderReference, type OpenModel, openModel, parseHubReference } from '../model/open';
import { runtimeInfo } from '../compute/runtime';
import { hardwareCandidates, place, type Placement } from '../infer/processes/placement';
import { Child } from '../infer/processes/rpc';
import type { TargetHandlers } from '../infer/processes/target-main';
import { withoutAddress } from '../model/hub/address';
import { hubSettingsWith, placementOf, readSettings } from '../harness/workspace/settings';
import { Workspace } from '../harness/workspace/workspace';
import { needsAppArmorProfile, sandboxRemedy } from './chromium-sandbox';
import { windowObstacle } from './electron-launch';
import type { CommonOptions } from '../harness/commands/options';
import { table, terminal } from '../harness/commands/terminal';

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
async function multiplies(provider: Provider): Promise<void> {
  const child = new Child<TargetHandlers>('target');
  try {
    await child.call('selfCheck', { provider });
  } finally {
    await child.close();
  }
}

async function checkRuntime(): Promise<Finding> {
  await multiplies('cpu');
  return ['ok', `onnxruntime ${runtimeInfo().onnxruntime} on the CPU multiplies correctly; telemetry is off`];
}

/** Without the network: a diagnosis must not start a download. Nothing, for a model that isn't here yet. */
async function openOffline(reference: string): Promise<OpenModel | undefined> {
  try {
    return await openModel(reference, terminal, { ...hubSettings(), offline: true });
  } catch (error) {
    if (isFolderReference(reference) || !messageOf(error).includes('not whole in the cache')) throw error;
    return undefined;
  }
}

function checkModel(reference: string, model: OpenModel | undefined): Finding {
  if (!model)
    return [
      'note',
      `${parseHubReference(withoutAddress(reference, hubSettings().endpoint))!.id} is not in the cache yet; it is fetched on first use`,
    ];
  const { parameters, storedBytes, architecture, dtype } = model.checkpoint;
  const isLow = needsLowMemory(parameters, storedBytes);
  const detail = `${model.identity.model_id} (${architecture.modelType}, ${dtype}) needs up to ${formatBytes(memoryFor(parameters))}, or ${formatBytes(memoryFor(parameters, true, storedBytes))} in the low-memory mode`;
  return isLow ? ['note', `${detail}, which it will use`] : ['ok', detail];
}

/** With a model, the check that a run would make. Without one, only a small product. */
async function checkDevice(model: OpenModel | undefined, placement: Placement): Promise<[Finding, Execution?]> {
  const { device = 'auto' } = placement;
  if (!model) {
    if (device === 'auto')
      return [['note', `chosen when a model opens, from ${[...hardwareCandidates(), 'cpu'].join(', ')}`]];
    await multiplies(device);
    return [['ok', `${device} multiplies correctly`], { provider: device }];
  }
  const { execution = ON_CPU, passedOver = [] } = await place(model, placement, terminal);
  const reason = execution.gpu
    ? "; it matches the CPU on the model's first layer"
    : passedOver.length > 0
      ? `; ${passedOver.join(' ')}`
      : device === 'auto' && !execution.lowMemory
        ? '; no hardware GPU was found'
        : '';
  return [[passedOver.length > 0 ? 'note' : 'ok', execution.provider + reason], execution];
}

function checkCuda(): Finding {
  if (!hasCudaLibraries())
    return ['note', cudaObstacle() ?? 'not installed; for an NVIDIA GPU, run doctor --install cuda'];
  const links = cudaLinks();
  if (!links)
    return ['note', "its provider is installed, but ldd can't say what it links to; try doctor --device cuda"];
  return links.obstacle
    ? ['note', links.obstacle]
    : ['ok', `its provider is for ${links.toolkit}, and every library that it links to is here`];
}

function checkHub({ endpoint, offline, token, proxy }: HubSettings): Finding {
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
  const folder = join(PACKAGE_ROOT, 'node_modules', 'electron');
  if (!existsSync(join(folder, 'path.txt'))) return ['note', 'Electron is fetched on first launch'];
  const binary = join(folder, 'dist', 'electron');
  return needsAppArmorProfile(binary)
    ? ['note', `AppArmor stops the window unless you gave it a profile. ${sandboxRemedy(binary)}`]
    : ['ok', 'Electron is installed'];
}

export async function run(options: CommonOptions & { install?: 'cuda' }): Promise<void> {
  const settings = await Workspace.open(options.workspace)
    .then(readSettings)
    .catch(() => ({}));
  if (options.install) {
    terminal.note("Fetching ONNX Runtime's CUDA provider from NuGet, a few hundred megabytes…");
    await installCuda(undefined, hubSettingsWith(settings).proxy.httpsProxy);
  }
  const reference = options.model ?? DEFAULT_MODEL;
  let [model, execution]: [OpenModel?, Execution?] = [];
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
    model: async () => checkModel(reference, (model = await openOffline(reference))),
    async device() {
      const [finding, chosen] = await checkDevice(model, placementOf(settings, options));
      execution = chosen;
      return finding;
    },
    cuda: checkCuda,
    hub: () => checkHub(hubSettingsWith(settings)),
    cache: () => checkFolder(hubSettings().cache),
    async workspace() {
      const workspace = await Workspace.open(options.workspace);
      // Every other command stops at settings that can't be read.
      await readSettings(workspace);
      return checkFolder(workspace.root);
    },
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
  terminal.result(options.json, { ok, version: VERSION, ...runtimeInfo(execution), checks }, () =>
    table(checks.map(({ name, status, detail }) => [status, name, detail])),
  );
  if (!ok) process.exitCode = 2;
}
