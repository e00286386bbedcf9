// RoPE and attention windows, in the terms that llama.cpp has for them.
import { formatCount, quote } from '../../../common/text';
import { plainFrequencies } from '../../../model/architectures/rope';
import type { Architecture, AttentionSpec } from '../../../model/architectures/types';
import { float, type Metadata } from './header';
import type { Layout } from './layouts';
import { unwritable } from './refusal';

export interface Positions {
  metadata: Metadata;
  /** What each of the plain frequencies is divided by, where no setting can say it. */
  factors?: Float32Array;
  warnings: string[];
}

/** Up to its length a window changes nothing, so it can stand as the context. A shorter one would leave no useful model. */
const LEAST_CONTEXT = 1024;

const isPlain = ({ rope }: AttentionSpec): boolean => ['default', 'dynamic'].includes(rope!.kind);

function scalingOf(spec: AttentionSpec, layout: Layout, context: number): Omit<Positions, 'warnings'> {
  if (isPlain(spec)) return { metadata: {} };
  const { frequencies, amplitude = 1, rope } = spec;
  const { kind, base, settings } = rope!;
  const trained = (settings.original_max_position_embeddings as number | undefined) ?? context;
  const factor = (settings.factor as number | undefined) ?? context / trained;
  const named = { 'rope.scaling.type': kind, 'rope.scaling.factor': float(factor) };
  if (kind === 'linear') return { metadata: named };
  const { beta_fast: fast, beta_slow: slow, truncate } = settings;
  const isUsual = (fast || 32) === 32 && (slow || 1) === 1 && truncate !== false && factor >= 1;
  if (kind === 'yarn' && isUsual) {
    // llama.cpp sharpens attention by YaRN's usual amount, and then by this.
    const beyond = amplitude / (1 + 0.1 * Math.log(factor));
    const own = { 'rope.scaling.original_context_length': trained, 'rope.scaling.attn_factor': float(beyond) };
    return { metadata: { ...named, ...own } };
  }
  const factors = plainFrequencies(base, 2 * frequencies!.length).map((plain, pair) => plain / frequencies![pair]!);
  if (!layout.ropeFactors || !factors.every(Number.isFinite))
    throw unwritable(
      `${quote(kind)} RoPE scaling${kind === 'yarn' ? ' with unusual settings' : ''}`,
      `llama.cpp's ${layout.name} has no way to follow it`,
    );
  return { factors, metadata: { 'rope.scaling.attn_factor': amplitude === 1 ? undefined : float(amplitude) } };
}

function ropeOf(specs: AttentionSpec[], layout: Layout, context: number): Omit<Positions, 'warnings'> {
  const { withoutRope: every, name } = layout;
  if (every && specs.some(({ rope }, layer) => !rope !== ((layer + 1) % every === 0)))
    throw unwritable(
      'its own choice of no_rope_layers',
      `llama.cpp's ${name} leaves RoPE out of every ${every}th layer`,
    );
  const local = layout.windows === 'own' ? specs.find(({ window }) => window < Infinity) : undefined;
  const usual = specs.find(({ rope, window }) => rope && (!local || window === Infinity)) ?? local;
  if (!usual) return { metadata: {} };
  const { metadata, factors } = scalingOf(usual, layout, context);
  if (local && !isPlain(local))
    throw unwritable(
      `${quote(local.rope!.kind)} RoPE scaling in its windowed layers`,
      `llama.cpp's ${name} has none there`,
    );
  if (local && usual.rope!.kind === 'yarn')
    throw unwritable('"yarn" RoPE scaling in only some layers', `llama.cpp's ${name} would sharpen attention in all`);
  return {
    factors,
    metadata: {
      'rope.dimension_count': 2 * usual.frequencies!.length,
      'rope.freq_base': float(usual.rope!.base),
      'rope.freq_base_swa': float(local?.rope!.base),
      ...metadata,
    },
  };
}

function windowsOf(specs: AttentionSpec[], { windows, name }: Layout, context: number): Omit<Positions, 'factors'> {
  const window = Math.min(context, ...specs.map((spec) => spec.window));
  if (windows) {
    // All layers have the window but the last of each period.
    const period = specs.findIndex((spec) => spec.window === Infinity) + 1 || specs.length + 1;
    if (specs.some((spec, layer) => (spec.window === Infinity) !== ((layer + 1) % period === 0)))
      throw unwritable('irregular layer_types', `llama.cpp's ${name} has a full layer at even intervals`);
    const metadata = { 'attention.sliding_window': window, 'attention.sliding_window_pattern': period };
    return { metadata: { context_length: context, ...metadata }, warnings: [] };
  }
  if (window === context) return { metadata: { context_length: context }, warnings: [] };
  const [has, only] = [`a sliding_window of ${formatCount(window)} tokens`, `llama.cpp's ${name} has no window`];
  if (window < LEAST_CONTEXT) throw unwritable(has, only);
  const warning = `This model has ${has}, and ${only}. The file gives that length as its context, since a longer text would run differently.`;
  return { metadata: { context_length: window }, warnings: [warning] };
}

export function positionsOf({ attention, dimensions: { byLayer, context } }: Architecture, layout: Layout): Positions {
  const specs = byLayer.map((_, layer) => attention(layer));
  const [rope, windows] = [ropeOf(specs, layout, context), windowsOf(specs, layout, context)];
  return { ...rope, ...windows, metadata: { ...windows.metadata, ...rope.metadata } };
}
