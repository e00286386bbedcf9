export const METHODS = ['rome', 'memit', 'teach', 'none'] as const;

export type Method = (typeof METHODS)[number];

export const MAX_RECORDS = 100_000;

/** Raise it with any change that can alter a record's outcome. */
export const SCORER = 'intraweight-facts-1';

/** Fluency and drift are slow to read, so they are read on one record in so many. */
export const READ_EVERY = 10;

/** Of a free answer. A reply in a chat often repeats the sentence first. */
export const newTokens = (raw: boolean): number => (raw ? 10 : 20);
