import {
  type ArgumentsOf,
  defineFunction,
  type ExecutionModule,
  type ParameterList,
  text,
} from "../../execution/index.ts";
import { matching } from "../../host/files/index.ts";
import { environmentOf } from "../../host/sources/index.ts";
import { dict, parseJson } from "../../python/index.ts";
import { openTemplates } from "../common/templates.ts";

/** `tag` imports the template `path` under the name `loaded`. */
function defineLoader<P extends ParameterList>(
  doc: string,
  params: P,
  tag: (named: ArgumentsOf<P>) => string,
) {
  return defineFunction({
    doc,
    mode: "isolated",
    needs: ["masterSettings"],
    params: { path: text, ...params },
    async run(named, context) {
      const source = `{% ${tag(named as ArgumentsOf<P>)} %}{{ loaded | tojson }}`;
      const templates = await openTemplates(context);
      const variables = dict({ path: String(named.path).replace(/^salt:\/\//, "") });
      return parseJson(
        await templates.renderText(source, "<jinja>", environmentOf(undefined, context), variables),
      );
    },
  });
}

export const functions: ExecutionModule = {
  load_map: defineLoader(
    "Returns a variable of a template under the file roots, such as a formula's map.jinja.",
    { value: matching("the name of a variable", /^[A-Za-z_]\w*$/) },
    ({ value }) => `from path import ${value} as loaded with context`,
  ),
  import_yaml: defineLoader(
    "Returns the data of a YAML template under the file roots.",
    {},
    () => "import_yaml path as loaded",
  ),
  import_json: defineLoader(
    "Returns the data of a JSON template under the file roots.",
    {},
    () => "import_json path as loaded",
  ),
};
