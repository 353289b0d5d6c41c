/** @type {import("./zeromcp").Resource} */
export default {
  description: "The open issues of a repository",
  uriTemplate: "issues://{owner}/{name}",
  mimeType: "application/json",
  async read({ owner, name }, ctx) {
    return ctx.data("github__list_issues", { repo: `${owner}/${name}`, state: "open" });
  },
};
