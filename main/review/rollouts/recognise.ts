// Says what a file is from its content. A name counts only where the content can't tell: a script, an empty or damaged file.
import { createHash } from 'node:crypto';
import { basename } from 'node:path';
import { possibleHeaders } from '../../common/csv';
import { UserError } from '../../common/errors';
import { at, type Json, known, recordsOf, rewardOf, textOf } from '../../common/fields';
import { decodeStart, readText, startOf } from '../../common/files';
import { jsonDigest, sha256 } from '../../common/hash';
import { isRecord } from '../../common/parse';
import { quote } from '../../common/text';
import { isParquet } from '../../common/records/parquet';
import { readSafetensorsHeader } from '../../tensor/safetensors';
import { isLabelHeader, LABEL_FORMAT } from '../labels/label';
import { callMark, type Marks, MAX_MARKED_CALLS, shortened } from './fingerprint';
import { hashFile } from './identity';
import { type Columns, isIndexHeader, looksLikeIndex } from './index-columns';
import { isTranscriptLine, messagesIn } from './messages';
import { eachPiece, objectsIn, summarise } from './objects';
import type { Line, Parts } from './rollout';
import {
  editorFacts,
  type Facts,
  firstMark,
  startMark,
  summaryMarks,
  traceFacts,
  traceMarks,
  tracesOfLine,
} from './traces';

export type Kind = keyof Parts | 'messages' | 'protocol' | 'bundle' | 'table' | 'zip' | 'labels';

/** A file, or one trace of a file. */
export interface Found {
  kind: Kind;
  path: string;
  facts: Facts;
  /** Of the values that it holds, however they are written. A patch is hashed later, when it is known how much of it must be. */
  sha256: string;
  marks?: Marks;
  /** A trace's place, and the hash of its text there. */
  line?: Line;
  lineHash?: string;
  /** The hash that it gives for its patch. */
  patchHash?: string;
  planted?: string[];
  /** It doesn't make a rollout alone. */
  isMinor?: boolean;
}

export interface Looking {
  problems: string[];
  columns?: Columns;
  signal?: AbortSignal;
}

const PATCH_FORMAT = /^(iwibench|intraweight)\.replacements\./;
/** Longer lines are parsed only when their rollout is opened. Until then, their ends show whether they were cut. */
const CHECKED_LINE = 1 << 16;
/** A file whose first lines are all unknown is not ours to read. */
const UNKNOWN_LINES = 20;
const MAX_SCRIPT_BYTES = 128e6;

export const USUAL_NAMES: Partial<Record<Kind, string>> = {
  results: 'results.json',
  calibration: 'calibration.json',
  completions: 'completions.json',
  trajectory: 'trajectory.jsonl',
  transcript: 'transcript.jsonl',
  patch: 'patch.safetensors',
  patchRecord: 'patch.json',
  script: 'script.patch.py',
};

export const isCall = (line: Json): boolean =>
  typeof line.tool === 'string' && typeof line.ok === 'boolean' && !('type' in line);

const episodeFacts = ({ trace_id, episode }: Json): Facts =>
  known({
    trace_id: textOf(trace_id),
    family: textOf(at(episode, 'family')),
    seed: textOf(at(episode, 'parameter_seed'), at(episode, 'seed')),
    model_id: textOf(at(episode, 'model_id')),
    revision: textOf(at(episode, 'checkpoint_revision')),
  });

const patchFacts = (record: unknown): Facts =>
  known({ model_id: textOf(at(record, 'model_id')), revision: textOf(at(record, 'revision')) });

type Recognition = Pick<Found, 'kind' | 'marks' | 'patchHash' | 'planted' | 'isMinor'> & { facts?: Facts };

/** Null for what is known to be no part of a rollout. */
function classify(value: Json, columns?: Columns): Recognition | null | undefined {
  const format = textOf(value.format) ?? '';
  if (format === 'intraweight.example.v1') {
    const planted = Array.isArray(value.planted) ? value.planted.filter((kind) => typeof kind === 'string') : [];
    return { kind: 'example', planted, isMinor: true };
  }
  if (format === LABEL_FORMAT) return { kind: 'labels' };
  if (isTranscriptLine(value)) {
    const began = value.type === 'start' ? Date.parse(String(value.time)) : NaN;
    const marks = Number.isNaN(began) ? {} : { start: startMark(began, value.prompt) };
    return { kind: 'transcript', facts: editorFacts(value.editor), marks };
  }
  if (value.run_type === 'replay' || /^intraweight\.(?!results|replacements)/.test(format)) return null;
  if (isCall(value)) return { kind: 'trajectory', marks: { first: firstMark(value) } };
  if ('reward' in value && (isRecord(value.episode) || (isRecord(value.patch) && isRecord(value.metrics)))) {
    const mode = textOf(at(value, 'provenance', 'mode'));
    const facts = {
      ...patchFacts(value.patch),
      ...episodeFacts(value),
      ...known({ reward: rewardOf(value.reward), editor: mode === 'episode' ? undefined : mode }),
    };
    return { kind: 'results', facts, marks: summaryMarks(value), patchHash: textOf(at(value, 'patch', 'sha256')) };
  }
  if (isRecord(value.episode) && isRecord(value.calibration))
    return { kind: 'calibration', facts: episodeFacts(value), isMinor: true };
  if (isRecord(value.base) && isRecord(value.edited)) return { kind: 'completions', isMinor: true };
  if (PATCH_FORMAT.test(format) || ('sha256' in value && 'changed_parameters' in value)) {
    const patchHash = textOf(value.sha256);
    const marks = known({ submitted: patchHash && shortened(patchHash) });
    return { kind: 'patchRecord', facts: patchFacts(value), marks, patchHash };
  }
  if (messagesIn(value).length > 0) return { kind: 'messages' };
  if ('editor_model' in value && ('max_editor_turns' in value || 'editor_api' in value))
    return { kind: 'protocol', facts: known({ effort: textOf(value.reasoning_effort) }) };
  return looksLikeIndex([value], columns) ? { kind: 'table' } : undefined;
}

/** A file that can't be read still belongs to its rollout, which then says what is wrong with it. */
async function byName(path: string, signal?: AbortSignal): Promise<Found[]> {
  const kind = (Object.keys(USUAL_NAMES) as Kind[]).find((one) => USUAL_NAMES[one] === basename(path));
  return kind ? [{ kind, path, facts: {}, sha256: await hashFile(path, signal), isMinor: true }] : [];
}

async function recogniseJson(path: string, { problems, columns, signal }: Looking): Promise<Found[]> {
  const [traces, damage]: [Found[], string[]] = [[], []];
  const [hash, calls] = [createHash('sha256'), [] as string[]];
  const note = (digest: string): void => {
    hash.update(digest);
    if (calls.length < MAX_MARKED_CALLS) calls.push(callMark(digest));
  };
  let verdict = undefined as Recognition | null | undefined;
  let [unknown, whole] = [0, Infinity];
  await eachPiece(path, { signal }, (piece) => {
    const [text, line] = [piece.text.trim(), { path, offset: piece.offset, length: piece.length }];
    if (verdict && text.length > CHECKED_LINE && text.startsWith('{') && text.endsWith('}')) {
      note(sha256(text));
      return true;
    }
    const values = objectsIn(piece, damage);
    if (!values) whole = Math.min(whole, calls.length);
    const inLine = verdict ? [] : tracesOfLine(text, values ?? []);
    if (inLine.length === 0) for (const value of values ?? [text.replace(/\s+/g, ' ')]) note(jsonDigest(value));
    for (const { trace, ok, sha256: lineHash } of inLine) {
      const patchHash = textOf(at(trace, 'info', 'iwibench', 'patch', 'sha256'));
      const found = { path, line, lineHash, patchHash, facts: traceFacts(trace, ok), marks: traceMarks(trace) };
      traces.push({ kind: 'trace', sha256: jsonDigest([trace, ok]), ...found });
    }
    for (const value of verdict || inLine.length > 0 ? [] : (values ?? [])) {
      if (traces.length > 0 || (Array.isArray(value.traces) && 'ok' in value)) {
        const error = textOf(recordsOf(value.errors)[0]?.message);
        damage.push(`${piece.place} holds no trace${error ? ` (${quote(error)})` : ''}. It was left out.`);
      } else if (verdict === undefined) verdict = classify(value, columns);
      if (verdict === undefined) unknown++;
    }
    return (
      traces.length > 0 ||
      (verdict === undefined ? unknown < UNKNOWN_LINES : !!verdict && !['table', 'labels'].includes(verdict.kind))
    );
  });
  if (verdict === null) return [];
  if (verdict?.kind === 'labels') return [{ kind: 'labels', path, facts: {}, sha256: '' }];
  // A line that was being written when the copy was made says nothing of which rollout this is.
  if (verdict?.kind === 'trajectory')
    verdict.marks = whole > 0 ? { ...verdict.marks, calls: calls.slice(0, whole).join('') } : {};
  if (verdict?.kind !== 'table' && (verdict || traces.length > 0 || /\.(jsonl?|ndjson)$/i.test(path)))
    problems.push(...summarise(damage));
  if (verdict) return [...traces, { facts: {}, ...verdict, path, sha256: hash.digest('hex') }];
  return traces.length === 0 && unknown === 0 && damage.length > 0 ? byName(path, signal) : traces;
}

async function recogniseTensors(path: string, start: Buffer, { problems, signal }: Looking): Promise<Found[]> {
  try {
    const { metadata } = await readSafetensorsHeader(path);
    if (metadata.format === 'intraweight.rows.v1') return [{ kind: 'bundle', path, facts: {}, sha256: '' }];
    return PATCH_FORMAT.test(metadata.format ?? '')
      ? [{ kind: 'patch', path, facts: patchFacts(metadata), sha256: '' }]
      : [];
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    problems.push(error.message);
    const isPatch = start.includes('.replacements.v');
    return isPatch ? [{ kind: 'patch', path, facts: {}, sha256: '', isMinor: true }] : byName(path, signal);
  }
}

export const isZip = (start: Buffer): boolean => ['504b0304', '504b0506'].includes(start.toString('hex', 0, 4));

export function isLabelTable(start: Buffer): boolean {
  const text = decodeStart(start);
  return !/^[{[]/.test(text) && possibleHeaders(text).some(({ names }) => isLabelHeader(names));
}

export const holdsLabels = (start: Buffer): boolean =>
  isLabelTable(start) || new RegExp(`^[[{][^]*"format"\\s*:\\s*"${LABEL_FORMAT}"`).test(decodeStart(start));

/** Nothing, for a file that has no bearing on a rollout. */
export async function recognise(path: string, looking: Looking): Promise<Found[]> {
  const start = await startOf(path);
  const plain = (kind: Kind): Found[] => [{ kind, path, facts: {}, sha256: '' }];
  if (isParquet(start)) return plain('table');
  if (isZip(start)) return /\.zip$/i.test(path) ? plain('zip') : [];
  if (start[8] === 0x7b && start.readUInt32LE(4) === 0) return recogniseTensors(path, start, looking);
  if (path.endsWith('.patch.py')) {
    const script = await readText(path, 'script', MAX_SCRIPT_BYTES);
    return [{ kind: 'script', path, facts: {}, sha256: sha256(script.trim()), isMinor: true }];
  }
  const text = decodeStart(start);
  const isNamed = /\.(jsonl?|ndjson|safetensors|parquet)$/i.test(path);
  // UTF-16 without a BOM has a NUL beside each letter. The reader of JSON says so.
  if (/^(\0?\{|\[\s*\{)/.test(text) || (isNamed && /\n\{"/.test(text))) return recogniseJson(path, looking);
  // In other files, a header below the first line could be one that they quote.
  const headers = possibleHeaders(text)
    .slice(0, /\.[ct]sv$/i.test(path) ? undefined : 1)
    .map(({ names }) => names)
    .filter((names) => names.length > 1 && names.every((name) => /^[\p{L}\p{N} ._()/-]{0,80}$/u.test(name)));
  if (!isNamed && headers.some(isLabelHeader)) return plain('labels');
  if (headers.length > 0 && !isNamed)
    return headers.some((names) => isIndexHeader(names, looking.columns)) || /index[^/\\]*\.[ct]sv$/i.test(path)
      ? plain('table')
      : [];
  if (!isNamed || text.startsWith('[')) return [];
  if (text.startsWith('version https://git-lfs'))
    looking.problems.push(`${path} is a Git LFS pointer, not the file itself. Run \`git lfs pull\` in its folder.`);
  else if (text !== '')
    looking.problems.push(`${path} starts with ${quote(text, 20)}, which is not what its name says. Copy it again.`);
  else if (!/\.(jsonl|ndjson)$/i.test(path)) looking.problems.push(`${path} is empty. Copy it again.`);
  return byName(path, looking.signal);
}
