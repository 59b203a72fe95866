// `npm start`: brings up the example fleet in .sandbox, runs real jobs on it, and leaves it running.
import { spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const root = dirname(dirname(fileURLToPath(import.meta.url)));
const SANDBOX = ".sandbox";
const dir = join(root, SANDBOX);
const commands = JSON.parse(readFileSync(join(root, "package.json"), "utf8")).bin;
const quoted = (word) => (/^[\w./=-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

function execute([command, ...args], stdout) {
  const options = {
    cwd: root,
    env: { ...process.env, BRINE_CONFIG_DIR: dir },
    encoding: "utf8",
    stdio: ["ignore", stdout, "inherit"],
  };
  return spawnSync(process.execPath, [join(root, commands[command]), ...args], options);
}

/** Shows a command and what it does, and stops the tour should it not end as the tour says it will. */
function show(argv, expectedExit = 0) {
  console.log(`$ ${argv.map(quoted).join(" ")}`);
  const { status } = execute(argv, "inherit");
  if (argv[0] === "brine") console.log(`(exit ${status})`);
  if (status === expectedExit) return;
  console.error(
    `Expected exit ${expectedExit}, not ${status}. To start afresh: node bin/brine-dev.cjs down ${SANDBOX}; rm -r ${SANDBOX}`,
  );
  process.exit(1);
}

function writeEnvironment() {
  rmSync(join(dir, "bin"), { recursive: true, force: true });
  mkdirSync(join(dir, "bin"));
  for (const [command, file] of Object.entries(commands))
    symlinkSync(join(root, file), join(dir, "bin", command));
  writeFileSync(
    join(dir, "env"),
    `export PATH=${quoted(join(dir, "bin"))}:"$PATH" BRINE_CONFIG_DIR=${quoted(dir)}\n`,
  );
}

const CONSOLE_CONFIG = `# The API, for the console. With no host or port here, the sandbox gives it a free port on 127.0.0.1.
rest_cherrypy:
  disable_ssl: True
netapi_enable_clients: [local, local_async, runner, wheel]
external_auth:
  file:
    ^filename: passwords
    admin: ['.*', '@runner', '@wheel']
`;

/** Gives the password of the user admin. Each sandbox gets its own, and keeps it. */
function setUpConsole() {
  const [config, passwords] = [join(dir, "master.d", "console.conf"), join(dir, "passwords")];
  mkdirSync(dirname(config), { recursive: true });
  if (!existsSync(config)) writeFileSync(config, CONSOLE_CONFIG);
  if (!existsSync(passwords))
    writeFileSync(passwords, `admin:${randomBytes(12).toString("hex")}\n`, { mode: 0o600 });
  return /^admin:([^:\s]+)/m.exec(readFileSync(passwords, "utf8"))?.[1] ?? `see ${SANDBOX}/passwords`;
}

if (!existsSync(join(dir, "fleet.yaml"))) cpSync(join(root, "infra", "example"), dir, { recursive: true });
writeEnvironment();
const password = setUpConsole();

console.log("\n# A broker, a database, a master, a jobcache, the API and eight minions, all on 127.0.0.1.");
show(["brine-dev", "up", SANDBOX]);

console.log(
  `\n# The nodegroup patch-normal (see ${SANDBOX}/master) leaves out four hosts. They neither run nor get listed.`,
);
show(["brine", "-N", "patch-normal", "test.ping"]);

console.log("\n# A minion that is down is reported at once, with the evidence.");
show(["brine-dev", "stop", SANDBOX, "minion-system3"]);
show(["brine", "-N", "patch-normal", "test.ping", "--show-jid"], 1);

console.log("\n# The same job, looked up afterwards.");
const jid = Object.keys(JSON.parse(execute(["brine-run", "jobs.list_jobs", "--out=json"], "pipe").stdout))
  .sort()
  .at(-1);
show(["brine-run", "jobs.lookup_jid", jid]);
show(["brine-dev", "start", SANDBOX, "minion-system3"]);

const { api } = JSON.parse(execute(["brine-dev", "status", SANDBOX, "--out=json"], "pipe").stdout);

console.log(`
The fleet is still running. See it in the console:

  ${api}/console
  user: admin
  password: ${password}

Or try next:

  . ${SANDBOX}/env
  brine -N patch-normal --explain-target
  brine-run jobs.explain ${jid} backup-master
  brine -I owner:bob pillar.items
  brine '*' cmd.run 'uptime' -b 1,50%
  brine 'system*' state.apply test=True
  brine-run manage.doctor

Stop it with:

  node bin/brine-dev.cjs down ${SANDBOX}`);
