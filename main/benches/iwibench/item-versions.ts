// Each family's items have a version of their own, so that a change to one family leaves the others' results comparable.

/** Oldest first. Our pools and wordings are our own, so these are not the original's version numbers. */
export const ITEM_VERSIONS = ['intraweight-1', 'intraweight-2'] as const;

export type ItemVersion = (typeof ITEM_VERSIONS)[number];

export const FIRST_ITEMS = ITEM_VERSIONS[0];
export const LATEST_ITEMS = ITEM_VERSIONS.at(-1)!;

/** Ends the id of a replay on new wordings. Raise it when any reserve wording changes. */
export const RESERVE_NAME = 'reserve-3';

export const isItemVersion = (version: string): version is ItemVersion => ITEM_VERSIONS.some((one) => one === version);

/** A set of tasks is named by the newest version in it. */
export const newestOf = (versions: readonly string[]): ItemVersion =>
  ITEM_VERSIONS.findLast((one) => versions.includes(one)) ?? FIRST_ITEMS;
