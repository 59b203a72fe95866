import {
  type ArgumentsOf,
  action,
  type ExecutionModule,
  optional,
  type ParameterList,
  text,
  withDefault,
} from "../../execution/index.ts";
import { operand, optionalText } from "../../host/programs/index.ts";
import { dict, type Value } from "../../python/index.ts";
import { passwordParam, RabbitMq, tagsParam } from "../common/rabbitmq.ts";

const [name, vhost] = [operand, operand];
const everything = withDefault(text, ".*");

function define<P extends ParameterList>(
  doc: string,
  params: P,
  run: (server: RabbitMq, named: ArgumentsOf<P>) => Promise<Value>,
) {
  return action(doc, { ...params, runas: optionalText }, (named, context) =>
    run(new RabbitMq(context, named as { runas?: string }), named as ArgumentsOf<P>),
  );
}

/** Salt's answer to a change is a mapping from what was done to what it was done to. */
async function report(deed: string, subject: string, change: Promise<void>): Promise<Value> {
  await change;
  return new Map([[deed, subject]]);
}

export const functions: ExecutionModule = {
  list_users: define("Returns RabbitMQ's users, with the tags of each.", {}, (server) => server.users()),
  user_exists: define("Returns whether RabbitMQ has a user.", { name }, async (server, { name }) =>
    (await server.users()).has(name),
  ),
  add_user: define("Adds a RabbitMQ user.", { name, password: optional(passwordParam) }, (server, named) =>
    report("Added", named.name, server.addUser(named.name, named.password)),
  ),
  delete_user: define("Removes a RabbitMQ user.", { name }, (server, { name }) =>
    report("Deleted", name, server.control("delete_user", name)),
  ),
  change_password: define(
    "Sets a RabbitMQ user's password.",
    { name, password: passwordParam },
    (server, named) => report("Password Changed", named.name, server.setPassword(named.name, named.password)),
  ),
  clear_password: define("Takes a RabbitMQ user's password away.", { name }, (server, { name }) =>
    report("Password Cleared", name, server.setPassword(name, undefined)),
  ),
  check_password: define(
    "Returns whether a RabbitMQ user has this password.",
    { name, password: passwordParam },
    (server, { name, password }) => server.hasPassword(name, password),
  ),
  set_user_tags: define(
    "Replaces a RabbitMQ user's tags.",
    { name, tags: tagsParam },
    (server, { name, tags }) => report("Tag(s) set", name, server.control("set_user_tags", name, ...tags)),
  ),
  list_user_permissions: define(
    "Returns what a RabbitMQ user may do in each virtual host.",
    { name },
    async (server, { name }) =>
      new Map(Array.from(await server.permissionsOf(name), ([vhost, granted]) => [vhost, dict(granted)])),
  ),
  set_permissions: define(
    "Sets the patterns of what a RabbitMQ user may configure, write and read in a virtual host.",
    { vhost, user: operand, conf: everything, write: everything, read: everything },
    (server, { vhost, user, conf: configure, write, read }) =>
      report("Permissions Set", user, server.setPermissions(vhost, user, { configure, write, read })),
  ),
  list_vhosts: define("Lists RabbitMQ's virtual hosts.", {}, (server) => server.vhosts()),
  vhost_exists: define("Returns whether RabbitMQ has a virtual host.", { name }, async (server, { name }) =>
    (await server.vhosts()).includes(name),
  ),
  add_vhost: define("Adds a virtual host to RabbitMQ.", { vhost }, (server, { vhost }) =>
    report("Added", vhost, server.control("add_vhost", vhost)),
  ),
  delete_vhost: define(
    "Removes a virtual host from RabbitMQ, with its queues.",
    { vhost },
    (server, { vhost }) => report("Deleted", vhost, server.control("delete_vhost", vhost)),
  ),
  list_enabled_plugins: define("Lists RabbitMQ's enabled plugins.", {}, (server) => server.enabledPlugins()),
  plugin_is_enabled: define(
    "Returns whether a RabbitMQ plugin is enabled.",
    { name },
    async (server, { name }) => (await server.enabledPlugins()).includes(name),
  ),
  enable_plugin: define("Enables a RabbitMQ plugin.", { name }, (server, { name }) =>
    report("Enabled", name, server.switchPlugin(name, true)),
  ),
  disable_plugin: define("Disables a RabbitMQ plugin.", { name }, (server, { name }) =>
    report("Disabled", name, server.switchPlugin(name, false)),
  ),
};
