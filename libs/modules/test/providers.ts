import { defineFunction, type ExecutionContext, type ExecutionModule, text } from "../../execution/index.ts";
import { pythonStr } from "../../python/index.ts";

/** Trees tell by these names which package manager or init system a host has. Any other module's is its own. */
const SALT_FILES = new Map([
  ["cmd", "cmdmod"],
  ["group", "groupadd"],
  ["pkg Debian", "aptpkg"],
  ["pkg RedHat", "yumpkg"],
  ["pkg Suse", "zypperpkg"],
  ["service", "systemd_service"],
  ["shadow", "linux_shadow"],
  ["sys", "sysmod"],
  ["sysctl", "linux_sysctl"],
  ["user", "useradd"],
]);

async function providers(context: ExecutionContext): Promise<Map<string, string>> {
  const family = pythonStr(context.grains().get("os_family") ?? "");
  const modules = Array.from((await context.catalog.listFunctions()).keys(), (name) =>
    name.replace(/\..*/, ""),
  );
  return new Map(
    modules.map((name) => [SALT_FILES.get(`${name} ${family}`) ?? SALT_FILES.get(name) ?? name, name]),
  );
}

export const providerFunctions: ExecutionModule = {
  providers: defineFunction({
    doc: "Returns each module under the name of Salt's provider for it, as in {aptpkg: pkg}.",
    mode: "isolated",
    params: {},
    run: (_named, context) => providers(context),
  }),
  provider: defineFunction({
    doc: "Returns the name of Salt's provider for a module, such as aptpkg; '' if there is no such module.",
    mode: "isolated",
    params: { module: text },
    run: async ({ module }, context) =>
      [...(await providers(context))].find(([, name]) => name === module)?.[0] ?? "",
  }),
};
