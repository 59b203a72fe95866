import { existsSync, mkdirSync, rmSync } from "node:fs";
import { findBroker } from "../../infra/sandbox/broker-program.ts";
import { serverUnit } from "../../infra/systemd/units.ts";
import {
  Authority,
  accountJwts,
  brokerConfig,
  certifyBroker,
  createAuthority,
  ensureApiCertificate,
  ensureCa,
  writeBusFiles,
  writeSecret,
} from "../../libs/authority/index.ts";
import { fingerprint, readBusProfile, SetupError, signerOf } from "../../libs/bus/index.ts";
import { loadMasterConfig, type MasterConfig, wantsApi } from "../../libs/config/index.ts";
import { writeFileAtomic } from "../../libs/host/system/index.ts";
import { dict } from "../../libs/python/index.ts";
import { configuredRoots } from "../../libs/roots/index.ts";
import { keyringFolder } from "../../libs/sls/gpg.ts";
import { dumpYaml } from "../../libs/yaml/index.ts";
import { EXIT } from "../exit.ts";
import {
  type Broker,
  type Choices,
  choose,
  type InitOptions,
  planBrokers,
  storedChoices,
} from "./choices.ts";
import { saveLogForCluster } from "./grow.ts";
import { commandIn, makeConfigDir, ownName, say, serviceArgv, shellWord, writeUnit } from "./installation.ts";
import { type SetupPaths, setupPaths } from "./paths.ts";
import { ServiceUser } from "./service-user.ts";

const DEBIAN_BROKER = "/usr/sbin/nats-server";

interface Setup {
  readonly config: MasterConfig;
  readonly paths: SetupPaths;
  readonly brokers: readonly Broker[];
  readonly brokerProgram: string;
  readonly user: ServiceUser;
}

/** `brine-master init`. It makes the keys that are missing, and writes everything else anew. */
export async function init(configDir: string, options: InitOptions): Promise<number> {
  const config = loadMasterConfig(configDir);
  const paths = setupPaths(config);
  const earlier = storedChoices(paths.choices);
  const choices = choose(options, earlier);
  const isNew = !existsSync(paths.authority);
  const grows = earlier !== undefined && earlier.cluster.length !== choices.cluster.length;
  if (grows) choices.accounts = await saveLogForCluster(config, earlier, choices);
  const { setup, summary, units } = await writeFleetFiles(config, choices);
  // Started again, it would serve a log that has ended.
  if (grows) rmSync(paths.of({ name: "broker" }).conf, { force: true });
  say(
    isNew ? `Set up a new fleet in ${configDir}.` : `Renewed the files in ${configDir}. All keys were kept.`,
    ...summary,
    "",
    ...(grows
      ? [
          "The log is saved, and the master here will give it to the cluster. First end the single broker:",
          "     systemctl disable --now brine-broker",
        ]
      : isNew
        ? []
        : [
            "Restart running services to use them. If every address has changed, join the minions again.",
            "",
          ]),
    ...startSteps(setup, units),
    ...(grows ? [] : joinSteps(setup)),
  );
  warnAbout(setup, options);
  return EXIT.ok;
}

/** Writes all that follows from the choices and the keys, and makes the keys if there are none. */
export async function writeFleetFiles(
  config: MasterConfig,
  choices: Choices,
): Promise<{ setup: Setup; summary: string[]; units: string[] }> {
  const { configDir } = config;
  const paths = setupPaths(config);
  const brokers = planBrokers(choices);
  const isNew = !existsSync(paths.authority);
  if (isNew && existsSync(paths.bus)) {
    throw new SetupError(
      `${configDir} belongs to a fleet, but ${paths.authority} is missing. Restore it, or use another folder.`,
    );
  }
  const user = new ServiceUser(choices.user, configDir);
  makeConfigDir(configDir);
  const setup = { config, paths, brokers, user, brokerProgram: findBroker() ?? DEBIAN_BROKER };
  const firstCa = await ensureCa(paths.ca);
  const authority = isNew ? await createAuthority(config, ownName()) : Authority.read(paths.authority);
  const ca =
    authority.isRotating && existsSync(paths.nextCa.certFile)
      ? firstCa + (await ensureCa(paths.nextCa))
      : firstCa;
  const kept = choices.accounts;
  const areCurrent =
    kept && Object.values(kept).every((jwt) => signerOf(jwt) === authority.operator.publicKey);
  const accounts = areCurrent ? kept : await accountJwts(authority);
  const expiry = await writeBrokerFiles(setup, authority, accounts);
  const addresses = brokers.flatMap((broker) => broker.addresses);
  await writeBusFiles(config, authority, {
    brokers: addresses,
    ca,
    edition: editionOf(paths, addresses, ca),
  });
  await ensureApiCertificate(
    paths.apiCertificate,
    brokers.flatMap((broker) => broker.hosts),
  );
  await writeDefaults(setup, choices);
  await writeSecret(paths.choices, `${JSON.stringify({ ...choices, accounts }, null, 2)}\n`);
  handOver(setup);
  const summary = [
    `  Brokers:      ${addresses.join(", ")} (TLS, certified until ${expiry.toISOString().slice(0, 10)})`,
    `  History:      ${(choices.postgres ?? config.settings.postgres) ? "PostgreSQL" : "embedded; for a large fleet, give --postgres URL"}`,
    `  Services run: as ${user.name}`,
    `  Master's key: ${fingerprint(authority.exchangeKey.publicKey)}`,
  ];
  return { setup, summary, units: await writeUnits(setup) };
}

/** A time rather than a count, which would repeat after a restore. */
function editionOf(paths: SetupPaths, brokers: readonly string[], ca: string): number | undefined {
  if (!existsSync(paths.bus)) return undefined;
  const last = readBusProfile(paths.bus);
  const isSame = last.ca === ca && last.brokers.join() === brokers.join();
  return isSame ? last.edition : Math.max(Date.now(), (last.edition ?? 0) + 1);
}

/** Gives the certificates' earliest expiry. */
async function writeBrokerFiles(
  { config, paths, brokers }: Setup,
  authority: Authority,
  accounts: Record<string, string>,
): Promise<Date> {
  const routes = brokers.map(({ route }) => route.address);
  const expiries: number[] = [];
  for (const broker of brokers) {
    const { conf, store, ...certificate } = paths.of(broker);
    expiries.push(Number(await certifyBroker(paths.ca, certificate, broker.hosts)));
    const text = await brokerConfig(authority, {
      name: broker.name,
      listen: broker.listen,
      storeDir: store,
      logMaxBytes: config.settings.event_log_max_bytes,
      tls: { ...certificate, caFile: paths.ca.certFile },
      cluster: brokers.length > 1 ? { listen: broker.route.listen, routes } : undefined,
      accounts,
    });
    await writeFileAtomic(conf, `# Written by brine-master init, which replaces it.\n${text}`, {
      mode: 0o644,
    });
  }
  return new Date(Math.min(...expiries));
}

function writeDefaults({ paths, brokers }: Setup, { postgres }: Choices): Promise<void> {
  const defaults = dict({ event_log_replicas: brokers.length });
  if (postgres) defaults.set("postgres", postgres);
  const heading = "# Written by brine-master init. The files master and master.d/*.conf override it.";
  return writeSecret(paths.defaults, `${heading}\n${dumpYaml(defaults, { flowStyle: false }).trimEnd()}\n`);
}

/** The CA's key, the admin's credential and the join file stay with whoever ran set-up. */
function handOver({ config, paths, brokers, user }: Setup): void {
  const stores = [
    paths.masterState,
    paths.embeddedDatabase,
    ...brokers.map((broker) => paths.of(broker).store),
  ];
  mkdirSync(paths.data, { recursive: true, mode: 0o755 });
  for (const store of stores) mkdirSync(store, { recursive: true, mode: 0o700 });
  user.give(config.rootDir === "/" ? paths.data : config.rootDir, [
    ...stores,
    ...[paths.incomingLog, paths.ledger].filter(existsSync),
  ]);
  user.give(config.configDir, [
    paths.defaults,
    paths.authority,
    paths.jobcacheCredential,
    paths.apiCredential,
    paths.apiCertificate.keyFile,
    ...brokers.map((broker) => paths.of(broker).keyFile),
  ]);
}

/** Gives their paths: the brokers', then the master's, the jobcache's and the API's. */
async function writeUnits({ config, paths, brokers, brokerProgram, user }: Setup): Promise<string[]> {
  const { configDir } = config;
  const brokerFiles = brokers.map(paths.of).flatMap(({ keyFile, store }) => [keyFile, store]);
  const gpgKeys = keyringFolder(config.opts);
  const apiFiles = [paths.apiCredential, paths.apiCertificate.keyFile];
  const units = [
    ...brokers.map((broker) => ({
      name: broker.name,
      argv: [brokerProgram, "-c", paths.of(broker).conf],
      writable: [paths.of(broker).store],
      hidden: [
        paths.authority,
        paths.jobcacheCredential,
        ...apiFiles,
        paths.defaults,
        paths.masterState,
        paths.embeddedDatabase,
        gpgKeys,
      ],
      // SIGINT is its clean stop. Each minion takes a file descriptor.
      further: ["KillSignal=SIGINT", "LimitNOFILE=524288"],
    })),
    {
      name: "master",
      argv: serviceArgv("brine-master", configDir),
      writable: [paths.masterState, gpgKeys],
      // It watches the free space of the broker's store, whose content it can read through the log anyway.
      hidden: [...brokers.map((broker) => paths.of(broker).keyFile), paths.embeddedDatabase],
    },
    {
      name: "jobcache",
      argv: serviceArgv("brine-jobcache", configDir),
      writable: [paths.embeddedDatabase],
      hidden: [...brokerFiles, ...apiFiles, paths.authority, paths.masterState, gpgKeys],
    },
    {
      name: "api",
      argv: serviceArgv("brine-api", configDir),
      writable: [],
      hidden: [
        ...brokerFiles,
        paths.authority,
        paths.jobcacheCredential,
        paths.masterState,
        paths.embeddedDatabase,
        gpgKeys,
      ],
    },
  ];
  return Promise.all(
    units.map(({ name, ...unit }) =>
      writeUnit(
        configDir,
        `brine-${name}`,
        serverUnit({ ...unit, description: `Brine ${name}`, user: user.name }),
      ),
    ),
  );
}

export function startSteps({ config, paths, brokers, brokerProgram }: Setup, units: string[]): string[] {
  const { configDir } = config;
  const here = (command: string): string => commandIn(configDir, command);
  const enable = (chosen: string[]): string => `systemctl enable --now ${chosen.map(shellWord).join(" ")}`;
  const servers = units.slice(brokers.length, wantsApi(config) ? undefined : -1);
  const start = (broker: Broker, at: number): string[] => [
    ...(brokers.length > 1 ? [`   On ${broker.hosts[0]}:`] : []),
    `     ${enable([units[at] ?? "", ...servers])}`,
    "   or run each of these in the foreground:",
    `     ${shellWord(brokerProgram)} -c ${shellWord(paths.of(broker).conf)}`,
    `     ${here("brine-master")}`,
    `     ${here("brine-jobcache")}`,
    ...(wantsApi(config) ? [`     ${here("brine-api")}`] : []),
  ];
  return [
    brokers.length > 1
      ? `1. Copy ${configDir} to each broker's host, run "${here("brine-master init")}" there, and start the services.`
      : "1. Start the services:",
    ...brokers.flatMap(start),
  ];
}

function joinSteps({ config, paths }: Setup): string[] {
  const here = (command: string): string => commandIn(config.configDir, command);
  return [
    `2. Copy ${paths.join} to each host to be managed, and run there:`,
    "     brine-minion join join.json",
    "3. Accept the fingerprint that it prints, and try it:",
    `     ${here("brine-key")} -a FINGERPRINT`,
    `     ${here("brine")} '*' test.ping`,
  ];
}

export function warnAbout({ config, paths, brokerProgram, user }: Setup, options: InitOptions): void {
  const roots = configuredRoots(config.opts).flatMap(({ folders }) => folders);
  const [node = "", script = ""] = serviceArgv("brine-master", config.configDir);
  const needed = [
    node,
    script,
    brokerProgram,
    paths.authority,
    ...config.watched,
    ...roots,
    keyringFolder(config.opts),
  ];
  const found = user
    .unreadable(needed)
    .map((path) => `The user ${user.name} can't read ${path}. Allow that, or choose another with --user.`);
  const postgresOrigin = config.origins.get("postgres") ?? paths.defaults;
  if (options.postgres && postgresOrigin !== paths.defaults)
    found.push(`The key "postgres" in ${postgresOrigin} overrides --postgres. Remove it.`);
  if (!existsSync(brokerProgram))
    found.push(
      "nats-server is not installed here. Install it on each broker's host, and run init again there.",
    );
  for (const warning of found) process.stderr.write(`Warning: ${warning}\n`);
}
