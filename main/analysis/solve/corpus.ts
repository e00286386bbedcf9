// The ordinary text that an edit should leave alone: what the model writes by itself, or the user's own.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import everyday from '../../../resources/recipes/everyday.json';
import wordings from '../../../resources/solve/wordings.json';
import { UserError } from '../../common/errors';
import { sum } from '../../common/lists';
import { PACKAGE_ROOT } from '../../common/package';
import { formatCount } from '../../common/text';
import { grouped } from '../../infer/gradient';
import type { Corpus } from '../../infer/moments';
import { mostOf } from '../../model/architectures/types';
import { encodeAsked } from '../../model/frames';
import type { OpenModel } from '../../model/open';
import { windowsOf } from '../damage/texts';
import { folderOf, kept, type Solver } from './solver';

type Texts = Corpus['parts'][number];

const CORPUS_TOKENS = { least: 200, most: 1_000_000 };

const [TEXTS_A_PART, NEW_TOKENS, WINDOW] = [32, 60, 128];
const SAMPLING = { temperature: 1, topP: 0.95 };

/** A sample has about three tokens for each neuron, within these numbers of parts. */
const PARTS = { least: 1, most: 5 };

export const shippedSamplePath = ({ identity }: OpenModel): string =>
  join(PACKAGE_ROOT, 'resources', 'solve', `sample-${identity.revision.slice(0, 12)}.json`);

/** A text's first token is left out, because its activations are tens of times larger than any other's. */
export async function sample(solver: Solver): Promise<Texts[]> {
  const { tokenizer, checkpoint } = solver.model;
  const { dimensions } = checkpoint.architecture;
  const [{ context }, intermediate] = [dimensions, mostOf(dimensions, 'intermediate')];
  const count = Math.max(PARTS.least, Math.min(PARTS.most, Math.round((3 * intermediate) / TEXTS_A_PART / NEW_TOKENS)));
  const parts: Texts[] = [];
  for (let part = 0; part < count; part++) {
    solver.onProgress?.({ label: 'Sampling ordinary text', done: part, total: count, unit: 'items' });
    const starts = Array.from({ length: TEXTS_A_PART }, (_, i) => {
      const at = (part * TEXTS_A_PART + i) >> 1;
      const chat =
        i % 2 === 1 &&
        tokenizer.chatTemplate &&
        encodeAsked(tokenizer, { prompt: everyday.chats[at % everyday.chats.length]![0]! });
      return chat && chat.length < context
        ? chat
        : tokenizer.encodeLiteral(wordings.openers[(at + (i % 2) * 8) % wordings.openers.length]!);
    });
    const request = {
      prompts: starts,
      maxNewTokens: Math.min(NEW_TOKENS, context - Math.max(...starts.map(({ length }) => length))),
      sampling: { ...SAMPLING, seeds: starts.map((_, i) => `corpus ${part} ${i}`) },
      plain: true,
    };
    const ends = await kept(solver, ['sample', request], () => solver.generate(request, true));
    // What all chats open with counts once in a part.
    const shared = (i: number): number => (i < 2 ? 0 : starts[i]!.findIndex((token, at) => token !== starts[1]![at]));
    parts.push(starts.map((start, i) => ({ tokens: [...start, ...ends[i]!], from: Math.max(1, shared(i)) })));
  }
  return parts;
}

function partsOfText(model: OpenModel, text: string): Texts[] {
  const windows = windowsOf(model, 'corpus', text.replace(/\r\n?/g, '\n'), WINDOW);
  const { least, most } = CORPUS_TOKENS;
  const count = sum(windows.map(({ tokens }) => tokens.length - model.tokenizer.bosIds.length));
  if (count < least || count > most)
    throw new UserError(
      `The corpus has ${formatCount(count)} tokens; expected ${least} to ${formatCount(most)}. Give the text itself, as in load("corpus.txt"), or leave it out.`,
    );
  const texts = windows.filter(({ tokens }) => tokens.length > 1).map(({ tokens }) => ({ tokens, from: 1 }));
  // Parts of about 2,000 tokens.
  return grouped(texts, (one) => one.tokens.length / 2);
}

/** The corpus, with its second moment ready at some layers. */
export async function corpusFor(solver: Solver, layers: readonly number[], text?: string): Promise<Corpus> {
  const { model } = solver;
  const shipped = shippedSamplePath(model);
  const parts =
    text !== undefined
      ? partsOfText(model, text)
      : existsSync(shipped)
        ? (JSON.parse(readFileSync(shipped, 'utf8')) as Texts[])
        : await sample(solver);
  const corpus = { parts, folder: await folderOf(model) };
  for (let done = 0; done < parts.length; done++) {
    solver.onProgress?.({ label: 'Reading ordinary text', done, total: parts.length, unit: 'items' });
    await solver.ask('gatherMoments', { corpus, layers, upTo: done + 1 }, true);
  }
  return corpus;
}
