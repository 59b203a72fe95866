import { join } from "node:path";
import { type MasterConfig, masterPaths } from "../../libs/config/index.ts";

export type SetupPaths = ReturnType<typeof setupPaths>;

export function setupPaths(config: Pick<MasterConfig, "configDir" | "pkiDir" | "rootDir">) {
  const { configDir, pkiDir } = config;
  const paths = masterPaths(config);
  return {
    ...paths,
    choices: join(configDir, "setup.json"),
    defaults: join(configDir, "master.defaults"),
    ca: { certFile: join(pkiDir, "ca.crt"), keyFile: join(pkiDir, "ca.key") },
    /** During a rotation. */
    nextCa: { certFile: join(pkiDir, "ca-next.crt"), keyFile: join(pkiDir, "ca-next.key") },
    ledger: join(paths.masterState, "ledger"),
    data: join(paths.brokerStore, ".."),
    of: ({ name }: { name: string }) => ({
      conf: join(configDir, `${name}.conf`),
      certFile: join(pkiDir, `${name}.crt`),
      keyFile: join(pkiDir, `${name}.key`),
      store: join(paths.brokerStore, "..", name),
    }),
  };
}
