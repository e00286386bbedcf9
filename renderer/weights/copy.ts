// Copy and paste between slices. A paste writes the values that were on show at the copy, whatever the script has done since.
import { formatShape } from '../../main/common/text';
import { outlineOf, type TextEdit } from '../../main/script/outline';
import type { Side } from '../../main/tensor/comparison';
import { call } from '../host/client';
import { notify } from '../state/app';
import { buildPatch } from '../state/evaluation';
import { activeScript, addStatement, editScript, freshName } from '../state/script';
import { type Copied, type Slice, useInspector } from './store';

export const VALUES: Record<Side, string> = {
  base: 'the base values',
  patched: 'the patched values',
  difference: 'the differences',
};

export async function copySlice(slice: Slice, side: Side, shape: number[]): Promise<void> {
  const applied = outlineOf(activeScript()).steps.at(-1)?.endLine ?? 0;
  const { code, edits, text } = await call('copySlice', { ...slice, side });
  useInspector.setState({ copied: { slice, side, shape, code, edits, applied } });
  await navigator.clipboard?.writeText(text).catch(() => undefined);
  notify(`Copied ${VALUES[side]} of ${code}. Select a slice of the same shape, and paste.`);
}

async function editsAfter(script: string, { slice }: Copied): Promise<string | null> {
  const { patch, diagnostics } = await buildPatch(script);
  if (!patch)
    throw new Error(`Mend the script before you paste. Line ${diagnostics[0]!.line}: ${diagnostics[0]!.message}`);
  return call('sliceEdits', { ...slice, patch: patch.sha256 });
}

export async function pasteSlice(target: Slice, shape: number[], copied: Copied): Promise<void> {
  const { code, side } = copied;
  if (formatShape(copied.shape) !== formatShape(shape))
    throw new Error(
      `${code} has the shape ${formatShape(copied.shape)}; the selection has ${formatShape(shape)}. Select a slice of the same shape.`,
    );
  const script = activeScript();
  const [place, editsNow] = await Promise.all([call('sliceCode', target), editsAfter(script, copied)]);

  // A slice names its current values. Earlier ones must be kept in a variable, above the lines that change them.
  const keeping: TextEdit[] = [];
  const nameOf = async (stem: string, edits: string | null, applied: number): Promise<string> => {
    if (edits === editsNow) return code;
    const later = outlineOf(script).steps.find(({ endLine }) => endLine > applied);
    const at = later && script.split('\n', later.line - 1).reduce((offset, line) => offset + line.length + 1, 0);
    if (at === undefined || (edits !== null && (await editsAfter(script.slice(0, at), copied)) !== edits))
      throw new Error(`The script doesn't give the values of ${code} that were copied. Copy it again.`);
    const name = freshName(stem);
    keeping.push({ from: at, to: at, text: `${name} = ${code}${shape.length > 0 ? '.copy()' : ''}\n` });
    return name;
  };
  const terms = [
    ...(side === 'base' ? [] : [await nameOf('copied', copied.edits, copied.edits === null ? 0 : copied.applied)]),
    ...(side === 'patched' ? [] : [await nameOf('base', null, 0)]),
  ];
  if (activeScript() !== script) throw new Error('The script changed during the paste. Paste again.');
  addStatement(`${place} = ${terms.join(' - ')}`);
  // The later place comes first, so that neither moves the other.
  for (const edit of keeping) editScript(edit, true);
}
