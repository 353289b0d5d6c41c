import Stripe from "stripe";

/** @type {import("../zeromcp").NodeTool} */
export default {
  description: "The account's available balance",
  input: {},
  annotations: { readOnlyHint: true },
  async execute(_args, ctx) {
    const { key, ...options } = ctx.credentials;
    const { available } = await new Stripe(key, options).balance.retrieve();
    return available.map(({ amount, currency }) => ({ amount, currency }));
  },
};
