// The JSON objects in a rollout's files. One bad line spoils no other.
import { UserError } from '../../common/errors';
import { type Json, recordsOf } from '../../common/fields';
import { NotText } from '../../common/files';
import { tooManyRows } from '../../common/lines';
import { plural } from '../../common/text';
import { jsonPieces, parsePiece, type Piece, type PieceReading } from '../../common/records/pieces';
import { openSource } from '../../common/records/source';

const MAX_HELD_BYTES = 400e6;
const MAX_OBJECTS = 100_000;

/** Visits each line, or the whole file once if it is one value. Stops when `visit` returns false. */
export async function eachPiece(path: string, reading: PieceReading, visit: (piece: Piece) => unknown): Promise<void> {
  const source = await openSource(path, reading);
  try {
    for await (const piece of jsonPieces(source, reading)) if (visit(piece) === false) return;
  } finally {
    await source.close?.();
  }
}

/** The objects of a piece: itself, or those of its list. Nothing if it is damaged, and `damage` is told why. */
export function objectsIn(piece: Piece, damage: string[]): Json[] | undefined {
  const notText = piece.isText ? undefined : new NotText(piece.place);
  try {
    const value = parsePiece(piece);
    if (typeof value !== 'object') throw new UserError(`${piece.place} is not a JSON object.`);
    // A few letters that can't be read must not part a rollout from its labels.
    if (notText) damage.push(`${notText.message} Until then, some of its letters are lost.`);
    return recordsOf([value].flat());
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    damage.push(`${(notText ?? error).message} It was left out; copy the file again.`);
    return undefined;
  }
}

/** One sentence for all the bad lines of a file. */
export const summarise = (damage: readonly string[]): string[] =>
  damage.length > 3
    ? [...damage.slice(0, 2), `${damage[2]} The same goes for ${plural(damage.length - 3, 'more line')}.`]
    : [...damage];

/** Every object in a file. A damaged line is `undefined`, so that the others keep their places. */
export async function readObjects(path: string, problems: string[]): Promise<(Json | undefined)[]> {
  const [objects, damage]: [(Json | undefined)[], string[]] = [[], []];
  await eachPiece(path, { maxBytes: MAX_HELD_BYTES }, (piece) => {
    for (const object of objectsIn(piece, damage) ?? [undefined])
      if (objects.push(object) > MAX_OBJECTS) throw tooManyRows(path, MAX_OBJECTS);
  });
  problems.push(...summarise(damage));
  return objects;
}
