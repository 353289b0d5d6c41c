/** @type {import("./zeromcp").Hook} */
export default {
  async execute(args, ctx) {
    // By MCP's rules, a tool that says nothing of itself may be destructive.
    const { readOnlyHint = false, destructiveHint = true } = ctx.tool.annotations;
    if (!readOnlyHint && destructiveHint) {
      const isAllowed = await ctx.confirm(`Run ${ctx.tool.name} with ${JSON.stringify(args)}?`);
      if (!isAllowed) throw new Error("The user did not allow this call");
    }
    return ctx.next(args);
  },
};
