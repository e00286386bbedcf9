// Chromium's sandbox on Linux. It needs user namespaces, which Ubuntu's AppArmor denies to a program that has no
// profile, or else a helper that runs as root, which npm can't install. We never turn the sandbox off for the user.
import { existsSync, readFileSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';

const RESTRICTION = '/proc/sys/kernel/apparmor_restrict_unprivileged_userns';
const SETUID = 0o4000;

const helperOf = (electron: string): string => join(dirname(electron), 'chrome-sandbox');

/** Chromium's two ways of saying that it has neither. */
export const lacksSandbox = (complaint: string): boolean => /SUID sandbox helper|No usable sandbox/.test(complaint);

/** One line, which ends in a command to paste. */
export function sandboxRemedy(electron: string): string {
  const helper = `'${helperOf(electron).replaceAll("'", "'\\''")}'`;
  return `To let Chromium's sandbox start, run: sudo chown root ${helper} && sudo chmod 4755 ${helper}`;
}

/** Whether the window will fail unless it has an AppArmor profile, which only root can see. */
export function needsAppArmorProfile(electron: string, restriction = RESTRICTION): boolean {
  if (!existsSync(restriction) || readFileSync(restriction, 'utf8').trim() !== '1') return false;
  const helper = statSync(helperOf(electron), { throwIfNoEntry: false });
  return helper?.uid !== 0 || (helper.mode & SETUID) === 0;
}
