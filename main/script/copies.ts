// A slice of the weights is copied when it is kept, where NumPy would keep a view. So a write into it changes no weight.
// That is wanted where the copy goes on to serve a write, as in `v /= norm(v); embed[7] = v`. Anywhere else it was
// meant for the weights, and the script must stop.
import { clip, escapeRegExp } from '../common/text';
import type { OpenModel } from '../model/open';
import { sameShape, sizeOf } from '../tensor/array';
import { isPacked } from './layout';
import { sliceAt } from './pieces';
import { indexText, Printer } from './print';
import type { ArrayValue, Store } from './values';

/** Makes the error, unless the write that the change was for may only be muted. */
type Complaint = () => Error | undefined;

export class ChangedCopies {
  private readonly unread = new Map<Store, Complaint>();
  private readonly unwritten = new Map<Store, Complaint>();
  private printing = 0;

  changed(store: Store, complaint: Complaint): void {
    this.unwritten.delete(store);
    this.unread.set(store, complaint);
  }

  read(store: Store): void {
    const complaint = this.printing === 0 && this.unread.get(store);
    if (complaint && this.unread.delete(store)) this.unwritten.set(store, complaint);
  }

  wroteWeights(): void {
    this.unwritten.clear();
  }

  /** What is only printed serves no write. */
  async whilePrinting<T>(job: () => Promise<T>): Promise<T> {
    this.printing++;
    return job().finally(() => this.printing--);
  }

  check(): void {
    for (const complaint of [...this.unread.values(), ...this.unwritten.values()]) {
      const error = complaint();
      if (error) throw error;
    }
  }
}

/** What to write in place of a `statement` that changes `array`, which it calls `name`. */
export function lostChange(
  array: ArrayValue,
  { name, statement, script }: { name: string; statement: string; script: string },
  model: OpenModel,
): string {
  const { tensor, view, shape, written } = array.store.copyOf!;
  const short = new Printer(model).name(tensor);
  const place = clip(written ?? short, 100);
  const word = (text: string): string => String.raw`(?<![\w.])${escapeRegExp(text)}(?!\w)`;
  const rewritten = (target: string): string =>
    clip(
      statement.replace(new RegExp(word(name), 'g'), () => target),
      200,
    );
  const isRow = isPacked(array.view) && sameShape(array.shape, shape.slice(1));

  let form = `${short}[${['rows', 'columns'].slice(0, tensor.shape.length).join(', ')}] = 0`;
  if (isPacked(array.view) && sameShape(array.shape, shape)) form = rewritten(place);
  else if (isRow && new RegExp(String.raw`\bfor [\w, ()]{0,80}${word(name)}`).test(script)) {
    const i = ['i', 'j', 'k'].find((one) => !new RegExp(word(one)).test(script)) ?? 'row_index';
    const slice = sliceAt(tensor, view);
    const rows = slice && (slice.selection?.[0] ?? [0, tensor.shape[0]]);
    form = Array.isArray(rows)
      ? `for ${i} in range(${rows.join(', ')}): ${rewritten(short + indexText(tensor.shape, slice!.selection?.with(0, 0) ?? [0], i))}`
      : `for ${i} in range(${shape[0]}): ${rewritten(`${place}[${i}]`)}`;
  } else if (isRow) form = rewritten(`${place}[${array.view.offset / sizeOf(array.shape)}]`);
  return `This changes a copy of ${place}, and the change never reaches the weights. To change them, index them where you write, as in \`${form}\`. To change only a copy, make it with .copy().`;
}
