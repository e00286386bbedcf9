/** The most replies that one run may ask for. */
export const MAX_REPLIES = 200_000;
