import { join } from 'node:path';
import { LocalInference } from '../../main/infer/inference';
import { openFolder } from '../../main/model/open';
import { exportPatch } from '../../main/patch/exchange/export';
import { withFiles } from './checkpoints';
import { copyOfTiny, fixture, readJson, scratch } from './files';
import { inSandbox } from './models';

export async function patched(folder, script = '') {
  const model = await openFolder(folder);
  const subject = { model, inference: new LocalInference(model.checkpoint, model.identity) };
  return { ...subject, patch: (await inSandbox(subject, script)).sandbox.patch };
}

export async function asGguf(folder, script = '', quant = 'f16') {
  const subject = await patched(folder, script);
  const choice = { as: 'gguf', quant, out: join(scratch(), 'new') };
  return { ...subject, ...(await exportPatch(subject.model.checkpoint, subject.patch, choice)) };
}

export const TOKENIZERS = readJson(fixture('tokenizers.json'));

/** Every pair of pieces that spells a token is a merge, as in a vocabulary that SentencePiece made. */
function everyMerge({ vocab, merges }) {
  return merges.flatMap((merge) => {
    const piece = [...[merge].flat().join('').replace(' ', '')];
    const cuts = piece.map((_, cut) => [piece.slice(0, cut).join(''), piece.slice(cut).join('')]);
    return cuts.filter((pair) => pair.every((part) => part in vocab));
  });
}

/** Gives a checkpoint's folder one of the small tokenizers that are checked against transformers. */
export function withTokenizer(folder, name, { json = {}, config = {}, template = '' } = {}) {
  const { vocab, files } = TOKENIZERS.cases[name];
  const { model: own, ...steps } = files['tokenizer.json'];
  const usual = TOKENIZERS.vocabs[vocab];
  const merges = vocab === 'pieces' ? everyMerge(usual) : usual.merges;
  const model = { ...usual, merges, ...own, ...json.model, type: usual.type };
  return withFiles(
    {
      'tokenizer.json': { ...steps, ...json, model },
      'tokenizer_config.json': { ...files['tokenizer_config.json'], ...config },
      ...(template && { 'chat_template.jinja': template }),
    },
    folder,
  );
}

export const withTemplate = (template) => withFiles({ 'chat_template.jinja': template }, copyOfTiny());
