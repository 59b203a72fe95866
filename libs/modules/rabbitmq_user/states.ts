import { INVALID, listOf, optional, parameter, type StateModule, text } from "../../execution/index.ts";
import { mergedMapping, offByDefault, operand, optionalText } from "../../host/programs/index.ts";
import { type Dict, dict, isEqual, pythonStr } from "../../python/index.ts";
import { definePlannedState } from "../common/planned-state.ts";
import { type Permissions, passwordParam, RabbitMq, tagsParam } from "../common/rabbitmq.ts";

const params = { name: operand, runas: optionalText };

const permsParam = parameter("a list of 'VHOST: [CONFIGURE, WRITE, READ]'", (value) => {
  const given = mergedMapping.convert(value);
  if (given === INVALID) return INVALID;
  const byVhost = new Map<string, Permissions>();
  for (const [vhost, list] of given) {
    const patterns = listOf(text).convert(list);
    if (patterns === INVALID || patterns.length !== 3) return INVALID;
    const [configure = "", write = "", read = ""] = patterns;
    byVhost.set(pythonStr(vhost), { configure, write, read });
  }
  return byVhost;
});

const present = definePlannedState({
  doc: "Makes sure that a RabbitMQ user exists, with this password, these tags, and these permissions in the virtual hosts named. force=True sets or clears the password at each run.",
  params: {
    ...params,
    password: optional(passwordParam),
    force: offByDefault,
    tags: optional(tagsParam),
    perms: optional(permsParam),
  },
  async plan({ name, runas, password, force, tags, perms }, context) {
    const server = new RabbitMq(context, { runas });
    const changes: Dict = new Map();
    const steps: (() => Promise<void>)[] = [];
    const oldTags = (await server.users()).get(name);
    if (!oldTags) {
      changes.set("user", dict({ old: "", new: name }));
      steps.push(() => server.addUser(name, password));
    } else if (force || (password !== undefined && !(await server.hasPassword(name, password)))) {
      changes.set(
        "password",
        dict(password ? { old: "", new: "Set password." } : { old: "Removed password.", new: "" }),
      );
      steps.push(() => server.setPassword(name, password));
    }
    if (tags && !isEqual([...new Set(tags)].sort(), [...new Set(oldTags)].sort())) {
      changes.set("tags", dict({ old: oldTags ?? [], new: tags }));
      steps.push(() => server.control("set_user_tags", name, ...tags));
    }
    const held = oldTags && perms?.size ? await server.permissionsOf(name) : undefined;
    const [before, after] = [dict(), dict()];
    for (const [vhost, wanted] of perms ?? []) {
      const old = held?.get(vhost);
      if (old && isEqual(dict(old), dict(wanted))) continue;
      if (old) before.set(vhost, dict(old));
      after.set(vhost, dict(wanted));
      steps.push(() => server.setPermissions(vhost, name, wanted));
    }
    if (after.size > 0) changes.set("perms", dict({ old: before, new: after }));
    if (steps.length === 0) return `'${name}' is already in the desired state.`;
    return {
      due: oldTags ? `Configuration for '${name}' will change.` : `User '${name}' is set to be created.`,
      done: `'${name}' was configured.`,
      changes,
      unconfirmable: force,
      async run() {
        for (const step of steps) await step();
      },
    };
  },
});

const absent = definePlannedState({
  doc: "Makes sure that a RabbitMQ user doesn't exist.",
  params,
  async plan({ name, runas }, context) {
    const server = new RabbitMq(context, { runas });
    if (!(await server.users()).has(name)) return `The user '${name}' is not present.`;
    return {
      due: `The user '${name}' will be removed.`,
      done: `The user '${name}' was removed.`,
      changes: dict({ name: dict({ old: name, new: "" }) }),
      run: () => server.control("delete_user", name),
    };
  },
});

export const states: StateModule = { present, absent };
