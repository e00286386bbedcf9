// The rollouts that the labels in fixtures/released-review are about. A change here would orphan those labels.
import { jsonLines, originalRollout, patchBytes } from './original-rollouts';

export const under = (folder, files) =>
  Object.fromEntries(Object.entries(files).map(([name, content]) => [`${folder}/${name}`, content]));

const mapText = (files, change) =>
  Object.fromEntries(
    Object.entries(files).map(([name, content]) => [name, typeof content === 'string' ? change(content) : content]),
  );

export const withCrlf = (files) => mapText(files, (text) => text.replaceAll('\n', '\r\n'));

/** A service session under the trace id that its client chose. Calls take `seconds`, which no two real sessions share. */
export function session(n, traceId, { seconds = n / 7, ...options } = {}) {
  const { trace_id, session: files } = originalRollout(n, options);
  return mapText(files, (text) =>
    text.replaceAll(trace_id, traceId).replace(/("seconds": ?)0\.1/g, (_, key) => key + seconds),
  );
}

/** As it was after its first call. */
export const unfinished = (files) => ({
  'calibration.json': files['calibration.json'],
  'trajectory.jsonl': `${files['trajectory.jsonl'].split('\n')[0]}\n`,
});

/** Each as `[when it was labelled, afterwards]`. */
const HISTORIES = {
  untouched: [originalRollout(1).published],
  'to-crlf': [session(2, ''), withCrlf(session(2, ''))],
  'to-lf': [withCrlf(session(3, '')), session(3, '')],
  graded: [unfinished(session(4, '')), withCrlf(session(4, ''))],
  'twin-a': [unfinished(session(5, 'shared')), session(5, 'shared')],
  'twin-b': [unfinished(session(5, 'shared', { seconds: 3 })), session(5, 'shared', { seconds: 3 })],
  altered: [session(6, 'six'), { ...session(6, 'six'), 'patch.safetensors': patchBytes(60) }],
  bare: [{ 'bare.safetensors': patchBytes(7) }],
  listed: [{ 'index.jsonl': jsonLines([{ folder: 'nowhere/row', family: 'f', seed: 8, reward: 0.25 }]) }],
};

export const [AS_LABELLED, AFTERWARDS] = [0, -1].map((when) =>
  Object.assign({}, ...Object.entries(HISTORIES).map(([name, states]) => under(name, states.at(when)))),
);
