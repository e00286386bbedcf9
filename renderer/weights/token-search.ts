/** The ids of tokens that hold `query`: itself first, then its other cases and spacings, then those that start with it. */
export function searchTokens(vocabulary: readonly string[], query: string, most: number): number[] {
  const word = query.trim().toLowerCase() || query;
  const ranks: number[][] = [[], [], [], [], []];
  vocabulary.forEach((piece, id) => {
    if (piece.length < word.length) return;
    const plain = piece.toLowerCase();
    if (!plain.includes(word)) return;
    const rank = [
      piece === query,
      plain.trim() === word,
      piece.startsWith(query),
      plain.trimStart().startsWith(word),
      true,
    ].indexOf(true);
    if (ranks[rank]!.length < most) ranks[rank]!.push(id);
  });
  return ranks.flat().slice(0, most);
}
