// Preloaded into a real `serve`. No family's task is eligible on a tiny checkpoint, so each stands for a scripted one.
import { readdirSync, readFileSync } from 'node:fs';

delete process.env.NODE_OPTIONS;
const folder = new URL('../../out/main/chunks/', import.meta.url);
const chunk = readdirSync(folder).find(
  (name) => name.endsWith('.js') && readFileSync(new URL(name, folder), 'utf8').includes('async knownCalibration('),
);
const { prototype } = Object.values(await import(new URL(chunk, folder))).find(
  (one) => one?.prototype?.knownCalibration,
);
const { calibrate } = prototype;
prototype.calibrate = function (_, work) {
  return calibrate.call(this, { own: JSON.parse(process.env.INTRAWEIGHT_TEST_TASK) }, work);
};
