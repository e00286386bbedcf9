// A host in this process, on a tiny checkpoint. No family's task is eligible there, so each stands for the scripted one.
import { onTestFinished, vi } from 'vitest';
import { benchOn } from '../../main/benches/iwibench/hosted';
import { Host } from '../../main/harness/host/host';
import { Workspace } from '../../main/harness/workspace/workspace';
import { Access } from '../../main/server/access';
import { buildApp } from '../../main/server/server';
import { target, TASK } from './fake-llm';
import { scratch } from './files';

/** The family `ineligible` stays so. A null `model` leaves the host without one. */
export async function service({ workspace = scratch(), model = target.model, choices = {}, ineligible = '' } = {}) {
  const [host, access] = [new Host(await Workspace.open(workspace), choices), new Access({})];
  const app = buildApp(host, access);
  onTestFinished(() => app.close().then(() => host.close()));
  if (model) {
    await host.adopt(model);
    const bench = benchOn(host.current, host);
    const calibrate = bench.calibrate.bind(bench);
    vi.spyOn(bench, 'calibrate').mockImplementation(async (key, work) => {
      const task = await calibrate({ own: TASK }, work);
      return key.family === ineligible ? { ...task, calibration: { eligible: false, reasons: ['Too hard.'] } } : task;
    });
  }
  const send = async (url, payload?, { role = 'admin', key = undefined } = {}) => {
    const reply = await app.inject({
      method: payload === undefined ? 'GET' : 'POST',
      url,
      payload,
      headers: {
        host: 'localhost',
        authorization: `Bearer ${access[role]}`,
        ...(key !== undefined && { 'idempotency-key': key }),
      },
    });
    return { status: reply.statusCode, ...reply.json() };
  };
  return { app, host, access, workspace, send };
}
