import {
  defineFunction,
  ExecutionError,
  type ExecutionModule,
  InvalidArgumentsError,
  optional,
  text,
  withDefault,
} from "../../execution/index.ts";
import { environmentOf, fetchSource } from "../../host/sources/fetch.ts";
import { readTemplate, templateHost } from "../shared/templates.ts";

/** The other `slsutil` functions are pure. */
export const slsutil: ExecutionModule = {
  renderer: defineFunction({
    doc: "Renders a salt:// or local file, or a string, as an SLS file is. Further keywords are template variables.",
    mode: "isolated",
    params: {
      path: optional(text),
      string: optional(text),
      default_renderer: withDefault(text, "jinja|yaml"),
      saltenv: optional(text),
    },
    varkwargs: "variables",
    async run({ path, string, default_renderer, saltenv }, context, { kwargs }) {
      if (!path && !string) throw new InvalidArgumentsError("give either 'path' or 'string'");
      const { readRenderSettings, renderSls } = await import("../../sls/index.ts");
      const localPath = path && (await fetchSource(path, { saltenv }, context));
      if (path && !localPath) throw new ExecutionError(`slsutil.renderer: ${path} was not found.`);
      const source = {
        path: path?.replace(/^salt:\/\//, "") || "<string>",
        text: localPath ? await readTemplate(localPath) : (string ?? ""),
        sls: "",
        saltenv: environmentOf(saltenv, context),
      };
      const settings = { ...readRenderSettings(context.opts), renderer: default_renderer };
      return renderSls(source, { ...(await templateHost({ saltenv }, context, kwargs)), settings });
    },
  }),
};
