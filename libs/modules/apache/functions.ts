import {
  action,
  type ExecutionContext,
  type ExecutionModule,
  flag,
  oneOf,
  query,
  withDefault,
} from "../../execution/index.ts";
import { absolutePath, singleLine, writeHostFile } from "../../host/files/index.ts";
import { controlReport, findProgram, operand, runProgram } from "../../host/programs/index.ts";
import { outputLines } from "../../host/system/index.ts";
import { dict } from "../../python/index.ts";
import { isEnabled, type PartKind, partName, switchPart } from "../common/apache.ts";
import { HtpasswdEntry, hashOptions } from "../common/htpasswd.ts";
import { configText, directives } from "./config-text.ts";

const control = () => findProgram(["apache2ctl", "apachectl"], "Apache");
const QUESTIONS = ["configtest", "status", "fullstatus"];

async function ask(context: ExecutionContext, option: string): Promise<string[]> {
  return outputLines((await runProgram(context, { argv: [control(), option] })).stdout).map((line) =>
    line.trim(),
  );
}

/** The parameter is named after the kind, as in `a2enmod mod=ssl`. */
function partFunctions(kind: PartKind, label: string, noun: string): ExecutionModule {
  const params = { [kind]: partName };
  const switcher = (verb: "Enable" | "Disable") =>
    action(`${verb}s an Apache ${noun}.`, params, async ({ [kind]: name = "" }, context) => {
      await switchPart(context, kind, name, verb === "Enable");
      return dict({
        Name: `Apache2 ${verb} ${label}`,
        [label]: name,
        Status: `${label} ${name} ${verb.toLowerCase()}d`,
      });
    });
  return {
    [`a2en${kind}`]: switcher("Enable"),
    [`a2dis${kind}`]: switcher("Disable"),
    [`check_${kind}_enabled`]: query(
      `Returns whether an Apache ${noun} is enabled.`,
      params,
      ({ [kind]: name = "" }, context) => isEnabled(context, kind, name),
    ),
  };
}

export const functions: ExecutionModule = {
  version: query(
    "Returns Apache's version.",
    {},
    async (_, context) => (await ask(context, "-v"))[0]?.split(": ")[1] ?? "",
  ),
  fullversion: query("Returns Apache's version and how it was built.", {}, async (_, context) => {
    const lines = await ask(context, "-V");
    const found = dict({ compiled_with: lines.flatMap((line) => /^-D (.*)/.exec(line)?.[1] ?? []) });
    for (const [key = "", value] of lines.map((line) => line.split(": ")))
      if (value) found.set(key.toLowerCase().replaceAll(" ", "_"), value.trim());
    return found;
  }),
  modules: query("Lists the static and the shared modules that Apache loads.", {}, async (_, context) => {
    const words = (await ask(context, "-M")).map((line) => line.split(" "));
    const linked = (how: string) => words.flatMap(([name = "", kind]) => (kind === `(${how})` ? name : []));
    return dict({ static: linked("static"), shared: linked("shared") });
  }),
  servermods: query("Lists the modules that are compiled into Apache.", {}, async (_, context) =>
    (await ask(context, "-l")).filter((line) => line.endsWith(".c")),
  ),
  signal: action(
    "Starts, stops or reloads Apache, or tests its configuration, with apachectl.",
    { signal: oneOf("start", "stop", "restart", "graceful", "graceful-stop", ...QUESTIONS) },
    ({ signal }, context) =>
      controlReport(context, [control(), ...(QUESTIONS.includes(signal) ? [] : ["-k"]), signal]),
  ),
  useradd: action(
    "Sets a user's password in an htpasswd file, which it makes if need be.",
    {
      pwfile: absolutePath,
      user: operand,
      password: singleLine,
      opts: hashOptions,
    },
    (named, context) => new HtpasswdEntry(context, named).set(named.password, named.opts),
  ),
  userdel: action(
    "Removes a user from an htpasswd file.",
    { pwfile: absolutePath, user: operand },
    (named, context) => new HtpasswdEntry(context, named).remove(),
  ),
  config: action(
    "Returns directives and sections as Apache's text, and writes it to a file unless edit=False.",
    { name: absolutePath, config: directives, edit: withDefault(flag, true) },
    async ({ name, config, edit }) => {
      const content = configText(config);
      if (edit) await writeHostFile(name, `# This file is managed by Brine.\n${content}`);
      return content;
    },
  ),
  ...partFunctions("site", "Site", "site"),
  ...partFunctions("mod", "Mod", "module"),
  ...partFunctions("conf", "Conf", "conf"),
};
