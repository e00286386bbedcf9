// The address of a model's page on the Hub, as it is copied from a browser or a `git clone`.
import { UserError } from '../../common/errors';
import { quote } from '../../common/text';

const HUB_HOST = /^(?:www\.)?(?:huggingface|hf)\.co$/i;
/** Pages whose next part is a revision. After that comes a folder in a `tree`, and a file in the others. */
const AT_A_REVISION = ['tree', 'blob', 'resolve', 'raw', 'blame', 'commit', 'commits'];
const NOT_MODELS = ['datasets', 'spaces', 'collections', 'papers', 'docs', 'blog'];

function urlOf(text: string): URL | undefined {
  const [host = ''] = text.split('/');
  const isBare = text.includes('/') && HUB_HOST.test(host);
  const whole = isBare ? `https://${text}` : text.replace(/^hf:\/\/(?:models\/)?/, 'https://hf.co/');
  return /^https?:\/\//i.test(whole) && URL.canParse(whole) ? new URL(whole) : undefined;
}

export const isAddress = (text: string): boolean => urlOf(text.trim()) !== undefined;

/** The path within the Hub, if the address is on it or on the mirror, which may lie in a folder of its server. */
function pathWithin({ host, pathname }: URL, endpoint: string): string | undefined {
  const mirror = URL.canParse(endpoint) ? new URL(endpoint) : undefined;
  const root = `${mirror?.pathname.replace(/\/$/, '')}/`;
  if (host === mirror?.host && pathname.startsWith(root)) return pathname.slice(root.length);
  return HUB_HOST.test(host) ? pathname : undefined;
}

/** The `id` or `id@revision` that an address stands for. Any other text is left as it is. No request ever goes to the address itself. */
export function withoutAddress(text: string, endpoint: string): string {
  const url = urlOf(text.trim());
  if (!url) return text;
  // Without the password or the query, where a token may be.
  const refuse = (problem: string): UserError => new UserError(`${quote(url.origin + url.pathname, 200)} ${problem}`);
  const path = pathWithin(url, endpoint);
  if (path === undefined)
    throw refuse(
      "is not on the Hub; expected an address on huggingface.co. If it is a mirror's, set HF_ENDPOINT to that mirror.",
    );
  const parts = path.split('/').filter(Boolean);
  if (parts.length === 0 || NOT_MODELS.includes(parts[0]!))
    throw refuse("is not a model's page; expected an address such as https://huggingface.co/owner/name.");

  // The oldest models, such as gpt2, have no owner.
  const hasOwner = !AT_A_REVISION.includes(parts[1]!) || parts.length === 2 || AT_A_REVISION.includes(parts[2]!);
  const id = parts
    .splice(0, hasOwner ? 2 : 1)
    .join('/')
    .replace(/\.git$/, '');
  const page = parts.shift() ?? '';
  if (!AT_A_REVISION.includes(page) || parts.length === 0) return id;
  const revision = parts
    .splice(0, parts[0] === 'refs' ? 3 : 1)
    .join('/')
    .replace(/%2f/gi, '/');
  // The model at the top of the repository may be another one than that in the folder.
  const folder = page === 'tree' ? parts : parts.slice(0, -1);
  if (folder.length > 0)
    throw refuse(
      `is in the folder ${quote(folder.join('/'))}; expected the top of a repository. Leave that out to open the model at the top, or download that folder and open it.`,
    );
  return `${id}@${revision}`;
}
