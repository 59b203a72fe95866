import {
  action,
  type ExecutionContext,
  type ExecutionModule,
  flag,
  INVALID,
  parameter,
  query,
  text,
  withDefault,
} from "../../execution/index.ts";
import { absolutePath } from "../../host/files/index.ts";
import { tryTool } from "../../host/system/index.ts";
import { type Dict, dict, isDict } from "../../python/index.ts";
import {
  describeRelabelling,
  FILE_TYPES,
  fileRuleCommand,
  fileRuleParams,
  fileType,
  findFileRule,
  findPortRule,
  portQuery,
  portRuleCommand,
  portRuleParams,
  restoreLabels,
} from "./labels.ts";
import {
  alterModule,
  configuredMode,
  listBooleans,
  listModules,
  modeName,
  moduleFile,
  policyName,
  runningMode,
  setBooleans,
  setMode,
  toggle,
} from "./switches.ts";

const off = withDefault(flag, false);
const labelling = { name: absolutePath, recursive: off };
const { sel_type: _, ...portAlone } = portQuery;

const pairs = parameter("a mapping of booleans to on or off", (given) => {
  const converted = isDict(given)
    ? Array.from(given, ([key, value]) => [policyName.convert(key), toggle.convert(value)])
    : [[INVALID]];
  return converted.flat().includes(INVALID) ? INVALID : (converted as [string, boolean][]);
});

const orNone = (found: Record<string, string | undefined> | undefined) => (found ? dict(found) : null);
const describeModule = (isEnabled: boolean) => dict({ Enabled: isEnabled, Version: null });

async function report(argv: string[], context: ExecutionContext): Promise<Dict> {
  const { pid, retcode, stdout, stderr } = await tryTool(context, argv);
  context.setRetcode(retcode);
  return dict({ pid, retcode, stdout: stdout.trimEnd(), stderr: stderr.trimEnd() });
}

export const functions: ExecutionModule = {
  getenforce: query("Gives the mode in force: Enforcing, Permissive or Disabled.", {}, (_, context) =>
    runningMode(context),
  ),
  getconfig: query(
    "Gives the mode for the next boot, or None.",
    {},
    async () => (await configuredMode()) ?? null,
  ),
  setenforce: action(
    "Sets the mode, now and for the next boot, and gives the one in force.",
    { mode: modeName },
    ({ mode }, context) => setMode(mode, context),
  ),
  list_sebool: action(
    "Gives each boolean's state, default and description.",
    {},
    async (_, context) =>
      new Map(Array.from(await listBooleans(context), ([name, details]) => [name, dict(details)])),
  ),
  getsebool: action(
    "Gives a boolean's state, default and description.",
    { boolean: policyName },
    async (named, context) => dict((await listBooleans(context)).get(named.boolean)),
  ),
  setsebool: action(
    "Sets a boolean, with persist for later boots too.",
    { boolean: policyName, value: toggle, persist: off },
    (named, context) => setBooleans([[named.boolean, named.value]], named.persist, context).then(() => true),
  ),
  setsebools: action("Sets several booleans.", { pairs, persist: off }, (named, context) =>
    setBooleans(named.pairs, named.persist, context).then(() => true),
  ),
  list_semod: action(
    "Tells whether each policy module is enabled.",
    {},
    async (_, context) =>
      new Map(
        Array.from(await listModules(context), ([name, isEnabled]) => [name, describeModule(isEnabled)]),
      ),
  ),
  getsemod: action(
    "Tells whether a policy module is enabled.",
    { module: policyName },
    async ({ module }, context) => {
      const isEnabled = (await listModules(context)).get(module);
      return isEnabled === undefined ? dict() : describeModule(isEnabled);
    },
  ),
  setsemod: action(
    "Enables or disables a policy module.",
    { module: policyName, state: toggle },
    ({ module, state }, context) => alterModule(state ? "enable" : "disable", module, context),
  ),
  install_semod: action(
    "Installs a policy module from a file.",
    { module_path: text },
    async ({ module_path }, context) =>
      alterModule("install", await moduleFile(module_path, undefined, context), context),
  ),
  remove_semod: action("Removes a policy module.", { module: policyName }, ({ module }, context) =>
    alterModule("remove", module, context),
  ),
  filetype_id_to_string: query(
    "Gives semanage's words for a file type's letter.",
    { filetype: withDefault(fileType, "a") },
    ({ filetype }) => FILE_TYPES[filetype],
  ),
  fcontext_get_policy: action(
    "Gives the labelling rule for a pattern of paths, or None.",
    fileRuleParams,
    async (named, context) => orNone(await findFileRule(named, context)),
  ),
  fcontext_add_policy: action(
    "Adds a labelling rule for a pattern of paths.",
    fileRuleParams,
    (named, context) => report(fileRuleCommand("add", named), context),
  ),
  fcontext_delete_policy: action(
    "Deletes the labelling rule for a pattern of paths.",
    fileRuleParams,
    (named, context) => report(fileRuleCommand("delete", named), context),
  ),
  fcontext_policy_is_applied: action(
    "Gives what restorecon would relabel, or ''.",
    labelling,
    (named, context) => restoreLabels(named, "-n", context),
  ),
  fcontext_apply_policy: action(
    "Relabels a path as the policy says, and gives the changes.",
    labelling,
    async (named, context) => {
      const stdout = await restoreLabels(named, "-F", context);
      return dict({ retcode: 0, stdout, changes: describeRelabelling(stdout) });
    },
  ),
  port_get_policy: action("Gives the rule that labels a port, or None.", portQuery, async (named, context) =>
    orNone(await findPortRule(named, context)),
  ),
  port_add_policy: action("Labels a port.", portRuleParams, (named, context) =>
    report(portRuleCommand("add", named), context),
  ),
  port_delete_policy: action("Deletes the rule that labels a port.", portAlone, (named, context) =>
    report(portRuleCommand("delete", named), context),
  ),
};
