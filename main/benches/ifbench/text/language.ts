import { lower, matches } from './characters';

const CHARACTERS_READ = 10_000;
/** The detector reads only some 350 bytes at a time. */
const PASSAGES = /[^]{1,250}(?=\s|$)|[^]{1,250}/gu;

/** Forms of "to be", plurals and case endings that Hindi and Marathi lack. */
const NEPALI =
  /^(?:छ|छन्|छु|छौं|छैन|हुन्|थियो|थिए|र|पनि|लागि|एउटा|धेरै|यो|त्यो|गर्न|गर्ने|भने|भनेर|भन्दा|तपाईं)$|हर[ूु]|(?:लाई|बाट|न्छ|र्छ|दछ|छन्|एको)$/u;
const NEPALI_SHARE = 0.06;
/** A few words fit several languages almost equally. English, the likeliest here, wins such a tie. */
const ENGLISH_HEAD_START = 1.05;
/** The main detector gives a language that it knows more than this. */
const FAMILIAR_SCORE = 0.7;
/** Swahili, and the other languages in Latin script that it must beat, in ISO 639-3. */
const SWAHILI_AND_RIVALS = 'swh eng spa por fra deu ita pol vie fin nld tgl ind hrv slv tur hun ron ces swe'.split(' ');

/** An ISO 639-1 code, or nothing for text that can't be judged. `eld` lacks two of IFEval's languages: ne and sw. */
export async function languageOf(text: string): Promise<string | undefined> {
  const start = text.search(/\p{L}/u);
  if (start < 0) return undefined;
  const sample = lower(text.slice(start, start + CHARACTERS_READ));
  const { eld } = await import('eld/medium');
  const totals = new Map<string, number>();
  let letters = 0;
  for (const passage of matches(sample, PASSAGES)) {
    const weight = matches(passage, /[\p{L}\p{M}]/gu).length;
    letters += weight;
    for (const [code, score] of Object.entries(eld.detect(passage).getScores())) {
      totals.set(code, (totals.get(code) ?? 0) + score * weight * (code === 'en' ? ENGLISH_HEAD_START : 1));
    }
  }
  const [best, total] = [...totals].sort((a, b) => b[1] - a[1])[0] ?? [undefined, 0];
  if (best === 'hi' || best === 'mr') {
    const words = matches(sample, /[\p{L}\p{M}]+/gu);
    return words.filter((word) => NEPALI.test(word)).length >= NEPALI_SHARE * words.length ? 'ne' : best;
  }
  if (total >= FAMILIAR_SCORE * letters) return best;
  const { franc } = await import('franc');
  return franc(sample, { only: SWAHILI_AND_RIVALS, minLength: 20 }) === 'swh' ? 'sw' : best;
}
