const LIFETIME_MS = 60_000;
const MAX_RESULTS = 200;

/** @type {Map<string, { until: number, result: import("./zeromcp").Result }>} */
let kept = new Map();

/** @type {import("./zeromcp").Hook} */
export default {
  async execute(args, ctx) {
    if (!ctx.tool.annotations.readOnlyHint) {
      // What was read before, or is being read now, may be out of date after this call.
      return ctx.next(args).finally(() => {
        kept = new Map();
      });
    }
    // Callers may see different data, so each has results of their own.
    const key = JSON.stringify([ctx.caller.name, ctx.caller.profile, ctx.tool.name, args]);
    const results = kept;
    const known = results.get(key);
    if (known && known.until > Date.now()) return known.result;
    const result = await ctx.next(args);
    if (results.size >= MAX_RESULTS) results.clear();
    if (!result.isError) results.set(key, { until: Date.now() + LIFETIME_MS, result });
    return result;
  },
};
