// A slice of the weights is copied when it is kept, where NumPy would keep a view. So a write into it changes no weight.
// That is wanted where the copy goes on to serve a write, as in `v /= norm(v); embed[7] = v`. Anywhere else it was
// meant for the weights, and the script must stop.
import { clip } from '../../common/text';
import type { OpenModel } from '../../engine/open';
import { sameShape } from '../../tensor/array';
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

/** What to write in place of a change to `array`. `rewritten` gives the statement with another name for the array. */
export function lostChange(array: ArrayValue, rewritten: (name: string) => string, model: OpenModel): string {
  const { tensor, view, shape, written } = array.store.copyOf!;
  const name = new Printer(model).name(tensor);
  const place = clip(written ?? name, 100);
  const slice = sliceAt(tensor, view);
  const rows = slice?.selection?.[0] ?? [0, tensor.shape[0]];
  let form = `${name}[${['i', 'j', 'k'].slice(0, tensor.shape.length).join(', ')}] = …`;
  if (isPacked(array.view) && sameShape(array.shape, shape)) form = rewritten(place);
  else if (isPacked(array.view) && sameShape(array.shape, shape.slice(1)) && slice && typeof rows !== 'number') {
    const row = name + indexText(tensor.shape, slice.selection?.with(0, 0) ?? [0], 'i');
    form = `for i in range(${rows.join(', ')}): ${rewritten(row)}`;
  }
  return `This changes a copy of ${place}, and the change never reaches the weights. To change them, write \`${form}\`. To change only a copy, make it with .copy().`;
}
