const SECRETS = [
  /-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)/g,
  /\b(?:gh[pousr]_|github_pat_|glpat-|[sr]k_(?:live|test)_|sk-|xox[a-z]-)[\w-]{16,}/g,
  /\b(?:AKIA|ASIA)[A-Z0-9]{16}\b/g,
  /\beyJ[\w-]{8,}\.[\w-]+\.[\w-]+/g,
];
const SECRET_NAME = /(?:password|secret|token|(?:api|access|secret)[_-]?key)$/i;
const ASSIGNMENT =
  /((?:password|secret|token|(?:api|access|secret)[_-]?key)\\?"?[ \t]*[:=][ \t]*(?:\\?"|'|(?=[^\s\d])))[^\s"'\\,]{6,}/gi;
const ADDRESS = /(?<![\w.+-])[\w.+-]+@[a-z\d-]+(?:\.[a-z\d-]+)*\.[a-z]{2,}/gi;

/** @param {string} text */
function concealIn(text) {
  const bare = SECRETS.reduce((rest, pattern) => rest.replace(pattern, "[secret]"), text);
  // An address stays an address, since an outputSchema may ask for one.
  return bare.replace(ASSIGNMENT, "$1[secret]").replace(ADDRESS, "concealed@example.invalid");
}

/** @type {(value: unknown, name?: string) => unknown} */
function conceal(value, name = "") {
  if (typeof value === "string") return SECRET_NAME.test(name) ? "[secret]" : concealIn(value);
  if (Array.isArray(value)) return value.map((item) => conceal(item, name));
  if (typeof value !== "object" || value === null) return value;
  const members = Object.entries(value);
  return Object.fromEntries(members.map(([key, it]) => [concealIn(key), conceal(it, key)]));
}

/** @type {import("./zeromcp").Hook} */
export default {
  async execute(args, ctx) {
    const result = await ctx.next(args).catch((error) => {
      throw new Error(concealIn(error.message));
    });
    for (const block of result.content ?? []) {
      const part = block.resource ?? block;
      if (part.text) part.text = concealIn(part.text);
    }
    result.structuredContent = conceal(result.structuredContent);
    return result;
  },
};
