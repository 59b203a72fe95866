import { defineState, flag, NotThereError, type StateModule, withDefault } from "../../execution/index.ts";
import { changed, unchanged } from "../../execution/state-outcome.ts";
import { absolutePath } from "../../host/files/index.ts";
import { runTool } from "../../host/system/index.ts";
import { dict } from "../../python/index.ts";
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
import { module, module_install, module_remove } from "./modules.ts";
import {
  configuredMode,
  listBooleans,
  modeName,
  policyName,
  reachableMode,
  runningMode,
  setBooleans,
  setMode,
  toggle,
} from "./switches.ts";

const mode = defineState({
  doc: "Sets SELinux's mode, now and for the next boot. Switching it on or off takes a reboot.",
  params: { name: modeName },
  strict: true,
  async apply({ name }, context) {
    const [running, configured = running] = [await runningMode(context), await configuredMode()];
    const reachable = reachableMode(name, running);
    const isDue = running !== reachable || configured !== name;
    const changes = isDue ? dict({ old: running === name ? configured : running, new: name }) : dict();
    if (isDue && context.test)
      return changed(context, `SELinux mode is set to be changed to ${name}`, changes);
    const now = isDue ? await setMode(name, context) : running;
    const comment = isDue ? `SELinux has been set to ${name} mode` : `SELinux is already in ${name} mode`;
    if (now === name) return { result: true, comment, changes };
    // As in Salt, a host that only awaits its reboot counts as disabled, but never as protected.
    const result = name === "Disabled" && now === reachable;
    return { result, changes, comment: `SELinux is ${now}, and will be ${name} after a reboot` };
  },
});

const boolean = defineState({
  doc: "Sets a boolean of the policy, with persist for later boots too.",
  params: { name: policyName, value: toggle, persist: withDefault(flag, false) },
  strict: true,
  async apply({ name, value, persist }, context) {
    const found = (await listBooleans(context)).get(name);
    if (!found) throw new NotThereError(`Boolean ${name} is not available`);
    const wanted = value ? "on" : "off";
    const isDefaultDue = persist && found.Default !== wanted;
    if (found.State === wanted && !isDefaultDue) return unchanged("Boolean is in the correct state");
    if (context.test) return { result: null, comment: `Boolean ${name} is set to be changed to ${wanted}` };
    await setBooleans([[name, value]], persist, context);
    const from = (old: string) => dict({ old, new: wanted });
    return changed(
      context,
      `Boolean ${name} has been set to ${wanted}`,
      dict({ State: from(found.State), Default: isDefaultDue ? from(found.Default) : undefined }),
    );
  },
});

const fileRule = { ...fileRuleParams, filetype: withDefault(fileType, "a") };

const fcontext_policy_present = defineState({
  doc: "Keeps a rule that labels the paths that match a pattern. It relabels nothing.",
  params: { ...fileRule, sel_type: policyName },
  strict: true,
  async apply(named, context) {
    const { name, filetype, sel_type } = named;
    const subject = `SELinux policy for "${name}"`;
    if (await findFileRule(named, context))
      return unchanged(`${subject} already present with sel_type "${sel_type}".`);
    if (context.test) return { result: null, comment: `${subject} would be set to "${sel_type}".` };
    const old = await findFileRule({ name, filetype }, context);
    await runTool(context, fileRuleCommand(old ? "modify" : "add", named));
    const changes = dict({
      old: dict(old && { [name]: dict({ sel_type: old.sel_type }) }),
      new: dict({ [name]: dict({ filetype: FILE_TYPES[filetype], sel_type }) }),
    });
    return changed(context, `${subject} was set to "${sel_type}".`, changes);
  },
});

const fcontext_policy_absent = defineState({
  doc: "Deletes the labelling rule for a pattern of paths.",
  params: fileRule,
  strict: true,
  async apply(named, context) {
    const subject = `SELinux policy for "${named.name}"`;
    const old = await findFileRule(named, context);
    if (!old) return unchanged(`${subject} already absent.`);
    if (!context.test) await runTool(context, fileRuleCommand("delete", named));
    return changed(
      context,
      `${subject} ${context.test ? "would be" : "was"} deleted.`,
      dict({ old: dict({ [named.name]: dict(old) }), new: dict() }),
    );
  },
});

const fcontext_policy_applied = defineState({
  doc: "Relabels a path, with recursive all below it too, as the policy says.",
  params: { name: absolutePath, recursive: withDefault(flag, false) },
  strict: true,
  async apply(named, context) {
    const due = describeRelabelling(await restoreLabels(named, "-n", context));
    if (due.size === 0) return unchanged(`SElinux policies are already applied for filespec "${named.name}"`);
    if (!context.test) await restoreLabels(named, "-F", context);
    return changed(context, `${named.name} ${context.test ? "would be" : "was"} relabelled`, due);
  },
});

const port_policy_present = defineState({
  doc: "Keeps a port, named as in tcp/8080, labelled with a type.",
  params: { ...portRuleParams, sel_type: policyName },
  strict: true,
  async apply(named, context) {
    const subject = `SELinux policy for "${named.name}"`;
    if (await findPortRule(named, context))
      return unchanged(`${subject} already present with sel_type "${named.sel_type}".`);
    if (context.test) return { result: null, comment: `${subject} would be set to "${named.sel_type}".` };
    const old = await findPortRule({ ...named, sel_type: undefined }, context);
    await runTool(context, portRuleCommand(old ? "modify" : "add", named));
    const changes = dict({ old: old ? dict(old) : null, new: dict(await findPortRule(named, context)) });
    return changed(context, `${subject} was set to "${named.sel_type}".`, changes);
  },
});

const port_policy_absent = defineState({
  doc: "Deletes the rule that labels a port.",
  params: portQuery,
  strict: true,
  async apply(named, context) {
    const subject = `SELinux policy for "${named.name}"`;
    const old = await findPortRule(named, context);
    if (!old) return unchanged(`${subject} already absent.`);
    if (context.test) return { result: null, comment: `${subject} would be deleted.` };
    await runTool(context, portRuleCommand("delete", named));
    return changed(context, `${subject} was deleted.`, dict({ old: dict(old), new: null }));
  },
});

export const states: StateModule = {
  mode,
  boolean,
  module,
  module_install,
  module_remove,
  fcontext_policy_present,
  fcontext_policy_absent,
  fcontext_policy_applied,
  port_policy_present,
  port_policy_absent,
};
