import {
  defineFunction,
  ExecutionError,
  type ExecutionModule,
  optional,
  text,
} from "../../execution/index.ts";
import { environmentOf, fetchSource } from "../../host/sources/index.ts";
import { openTemplates, variablesOf } from "../common/templates.ts";
import { inlineSource, rendererParams } from "./renderer.ts";
import { treeFunctions } from "./tree.ts";

export const functions: ExecutionModule = {
  ...treeFunctions,
  renderer: defineFunction({
    doc: "Renders a salt:// or local file, or a string, as an SLS file is. Further keywords are template variables.",
    mode: "isolated",
    needs: ["masterSettings"],
    params: { ...rendererParams, saltenv: optional(text) },
    varkwargs: "variables",
    async run({ path, string, default_renderer, saltenv }, context, { kwargs }) {
      const templates = await openTemplates(context);
      const read = async (url: string) => {
        const localPath = await fetchSource(url, { saltenv }, context);
        if (!localPath) throw new ExecutionError(`slsutil.renderer: ${url} was not found.`);
        const shown = url.replace(/^salt:\/\//, "");
        return { path: shown, text: await templates.read(localPath, shown) };
      };
      const source = path ? await read(path) : inlineSource(string);
      const place = { sls: "", saltenv: environmentOf(saltenv, context) };
      return templates.renderSls({ ...source, ...place }, variablesOf(kwargs), default_renderer);
    },
  }),
};
