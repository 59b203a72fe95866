import { chmodSync, rmSync } from "node:fs";
import { afterAll, expect, test } from "vitest";
import { freePort } from "../../../infra/sandbox/layout.ts";
import { which } from "../../../libs/host/system/index.ts";
import { binOf } from "../../support/commands.ts";
import { Host, says } from "./host.ts";

const host = new Host();
const keydir = host.path("master/gpgkeys");
const AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"];
const endAgent = `gpgconf --homedir ${keydir} --kill gpg-agent`;

afterAll(async () => {
  await host.run("sh", "-c", endAgent).catch(() => undefined);
  await host.destroy();
});

test("a master names a gpg keyring that its user can't read, and a default root that has gone", async ({
  skip,
}) => {
  skip(
    process.getuid?.() !== 0 || !["gpg", "gpg-agent", "setpriv"].every((name) => which(name)),
    "needs root, gpg and setpriv",
  );
  const master = [...AS_NOBODY, process.execPath, binOf("brine-master"), "-c", "master"];
  chmodSync(host.dir, 0o755);
  skip(
    (await host.run(...master, "--version")).code !== 0,
    "needs Node and this checkout where other users can read them",
  );
  host.write("master/master", "pillar_roots: {base: [pillar]}");
  host.write("master/pillar/top.sls", "base: {'*': [secret]}");
  await host.sh(`mkdir -m 700 ${keydir}
    gpg --homedir ${keydir} --batch --passphrase '' --quick-generate-key Pillar future-default
    (printf '#!yaml|gpg\\npassword: |\\n'
     echo hunter2 | gpg --homedir ${keydir} --batch --armor --auto-key-locate local -e -r Pillar | sed 's/^/  /'
    ) > master/pillar/secret.sls
    ${endAgent}`);
  const options = ["--host", "127.0.0.1", "--port", String(await freePort()), "--user", "nobody"];
  expect((await host.admin("brine-master", "init", ...options)).output).toContain(
    `nobody can't read ${keydir}`,
  );
  await host.sh("mkdir master/states && echo 'file_roots: {base: [states]}' >> master/master.defaults");
  host.startBroker();
  await says(host.start(master), "Leading");

  const pillar = async () => (await host.admin("brine-run", "pillar.show_pillar")).output;
  expect(await pillar()).toContain(`can't read ${keydir}. Give the folder to that user: chown -R 65534`);
  await host.sh(`chown 65534 ${keydir}`);
  expect(await pillar()).toContain(`can't read ${keydir}/private-keys-v1.d`);
  await host.sh(`chown -R 65534 ${keydir}`);
  expect(await pillar()).toContain("hunter2");

  rmSync(host.path("master/states"), { recursive: true });
  expect((await host.json("brine-run", "manage.doctor")).roots).toMatchObject({
    ok: false,
    detail: `${host.path("master/states")} (file_roots) is missing`,
  });
});
