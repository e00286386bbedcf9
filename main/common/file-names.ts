// What Windows refuses as a name, or quietly takes for something else.

const DEVICE = /^(con|prn|aux|nul|(com|lpt)[\d¹²³]) *(\.|$)/i;

/** `name` is one part of a path. */
export const windowsAllows = (name: string): boolean => !/[<>:"|?*\\/\p{Cc}]|[. ]$/u.test(name) && !DEVICE.test(name);

/** For a name that we make, which may be carried to any system. */
export const avoidingDevices = (name: string): string => (DEVICE.test(name) ? `_${name}` : name);
