import { describe, expect, test } from "vitest";
import { type TestHost, useHosts } from "../support/hosts/index.ts";
import type { TestMachine } from "../support/test-machine.ts";

const WHEELS = `
import zipfile
for name, version in [("my_lib", "1.0"), ("my_lib", "2.0"), ("tool", "1.0")]:
    info = f"{name}-{version}.dist-info/"
    with zipfile.ZipFile(f"/srv/wheels/{name}-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{name}.py", f"print({version})")
        wheel.writestr(info + "METADATA", f"Metadata-Version: 2.1\\nName: {name}\\nVersion: {version}\\n")
        wheel.writestr(info + "WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
        wheel.writestr(info + "RECORD", "")`;

let host: TestHost;
let minion: TestMachine;
useHosts(async (network) => {
  host = await network.boot("web", { checkout: true, layer: "web" });
  minion = await host.resident(network.shared);
  await host.sh("mkdir /srv/wheels; useradd -m app; systemctl stop apache2 nginx; python3 -", WHEELS);
});

describe("Python", () => {
  const offline = { find_links: "/srv/wheels", no_index: true };
  const venv = "/home/app/env";
  const inside = { bin_env: venv, user: "app", ...offline };

  test("a user's environment, from served requirements that include others", async () => {
    await host.write("/root/states/app/prod.txt", "-r ../base.txt\ntool\n");
    await host.write("/root/states/base.txt", "my-lib<2\n");
    expect((await minion.state("pip.installed", { name: "tool", ...inside }, true)).result).toBeNull();
    const managed = { name: venv, user: "app", requirements: "salt://app/prod.txt", ...offline };
    expect((await minion.converge("virtualenv.managed", managed)).changes).toEqual({
      new: expect.stringMatching(/^Python 3/),
      packages: { new: ["my_lib==1.0", "tool==1.0"], old: "" },
    });
    expect(await host.sh(`find ${venv} ! -user app`)).toBe("");
    expect((await minion.state("virtualenv.managed", managed, true)).result).toBe(true);
    await minion.converge("virtualenv.managed", { name: venv, system_site_packages: true });
    await minion.converge("virtualenv.managed", { name: venv, system_site_packages: false });
  });

  test("packages are brought to their bounds, upgraded and removed", async () => {
    const { changes } = await minion.converge("pip.installed", {
      name: "x",
      pkgs: ["My.Lib >= 1.5, < 3", "tool"],
      ...inside,
    });
    expect(changes).toEqual({ "My.Lib==2.0": "Installed" });
    expect(await host.sh(`${venv}/bin/python -m my_lib`)).toBe("2.0");
    expect(await minion.state("pip.installed", { name: "my-lib", upgrade: true, ...inside })).toMatchObject({
      result: true,
      comment: expect.stringContaining("up-to-date"),
    });
    const removed = await minion.state("pip.removed", { name: "my-lib", bin_env: venv, user: "app" });
    expect(removed).toMatchObject({ result: true, changes: { "my-lib": "Removed" } });
  });

  test("a failure gives pip's reason, and a URL's password is on no command line and in no result", async () => {
    await host.write(
      "/usr/local/bin/spy",
      `#!/bin/sh\necho "$@" >> /root/argv\nexec ${venv}/bin/python -m pip "$@"\n`,
      "755",
    );
    const secret = "http://me:s3cret@127.0.0.1:1";
    const report = await minion.state("pip.installed", {
      name: `absent @ ${secret}/absent-1.0-py3-none-any.whl`,
      bin_env: "/usr/local/bin/spy",
      index_url: secret,
      extra_args: [{ "--retries": 0 }],
    });
    expect(report).toMatchObject({ result: false, comment: expect.stringContaining("Connection refused") });
    expect(report.comment + (await host.read("/root/argv"))).not.toContain("s3cret");
  });
});

describe("Apache", () => {
  test("a site is written, and enabled with its module", async () => {
    const name = "/etc/apache2/sites-available/shop.conf";
    const site = {
      this: "*:8080",
      ServerName: "shop",
      RewriteEngine: true,
      Location: [
        { this: "/a", Require: "all denied" },
        { this: "/b", Require: "all denied" },
      ],
    };
    const file = { name, config: [{ Listen: 8080 }, { VirtualHost: site }] };
    await minion.converge("apache.configfile", file);
    await host.sh(`echo drift >> ${name}`);
    await minion.converge("apache.configfile", file);
    expect((await minion.converge("apache_site.enabled", { name: "shop" })).changes).toEqual({
      old: null,
      new: "shop",
    });
    expect(await minion.call("apache.signal", ["configtest"])).toContain("Invalid command 'RewriteEngine'");
    await minion.converge("apache_module.enabled", { name: "rewrite" });
    expect(await minion.call("apache.signal", ["configtest"])).toContain("Syntax OK");
    expect(await minion.call("apache.modules")).toMatchObject({
      shared: expect.arrayContaining(["rewrite_module"]),
    });
    expect(await minion.call("apache.version")).toMatch(/^Apache\/2\.4/);
    expect(await minion.call("apache.fullversion")).toHaveProperty("server_mpm", "event");
  });

  test("disabling, and what can't be done", async () => {
    await minion.converge("apache_site.disabled", { name: "default" });
    await minion.converge("apache_conf.disabled", { name: "security.conf" });
    await minion.converge("apache_conf.enabled", { name: "security" });
    const several = await minion.converge("apache_module.enabled", { name: "proxy rewrite proxy_uwsgi" });
    expect(several.changes).toEqual({ old: null, new: "proxy proxy_uwsgi" });
    expect(await minion.state("apache_site.enabled", { name: "nope" })).toMatchObject({
      result: false,
      comment: expect.stringContaining("does not exist"),
    });
    expect((await minion.state("apache_module.disabled", { name: "alias" })).result).toBe(false);
  });

  test("htpasswd", async () => {
    await minion.call("apache.useradd", ["/root/users", "ann", "p'w $x"]);
    await minion.call("apache.useradd", ["/root/users", "bob", "other"]);
    await minion.call("apache.userdel", ["/root/users", "bob"]);
    await host.sh(["htpasswd", "-vb", "/root/users", "ann", "p'w $x"]);
    expect(await host.read("/root/users")).not.toContain("bob");
  });

  test("webutil keeps a user's password unless it is told to update it", async () => {
    const ann = { name: "ann", htpasswd_file: "/root/kept", password: "one" };
    await minion.converge("webutil.user_exists", ann);
    expect((await minion.state("webutil.user_exists", { ...ann, password: "two" })).changes).toEqual({});
    await minion.converge("webutil.user_exists", { ...ann, password: "two", update: true });
    await host.sh("htpasswd -vb /root/kept ann two");
    await minion.converge("webutil.user_absent", { name: "ann", htpasswd_file: "/root/kept" });
    expect(await minion.call("webutil.verify", ["/root/kept", "ann", "two"])).toBe(false);
  });
});

test("a gem is installed at a version that meets the requirement, and removed", async () => {
  await host.install("ruby");
  // gem looks in the working folder too, and is told of no other source.
  await host.sh(`cd /root; echo ':sources: []' > .gemrc
    for version in 1.0 2.0; do
      echo "Gem::Specification.new('toy', '$version') { |s| s.summary = 'A toy'; s.authors = ['test'] }" > toy.gemspec
      gem build toy.gemspec
    done`);
  await minion.converge("gem.installed", { name: "toy", version: "~> 1.0" });
  expect(await minion.call("gem.list", ["to"])).toEqual({ toy: ["1.0"] });
  await minion.converge("gem.removed", { name: "toy" });
});

test("nginx", async () => {
  await host.write(
    "/etc/nginx/sites-enabled/default",
    "server { listen 127.0.0.1:8081; location /s { stub_status; } }",
  );
  expect(await minion.call("nginx.version")).toMatch(/^1\.\d+\.\d+$/);
  expect(await minion.call("nginx.build_info")).toMatchObject({
    "build arguments": expect.arrayContaining(["--with-http_ssl_module"]),
  });
  expect(await minion.call("nginx.configtest")).toMatchObject({ result: true, comment: "Syntax OK" });
  await minion.call("nginx.signal", ["start"]);
  expect(await minion.call("nginx.status", ["http://127.0.0.1:8081/s"])).toMatchObject({ requests: 1 });
  await host.write("/etc/nginx/conf.d/bad.conf", "nonsense;");
  const failed = await host.run(["brine-call", "--local", "nginx.configtest"]);
  expect(failed).toMatchObject({ code: 1, stdout: expect.stringContaining("unknown directive") });
});

test("on a host without the programs, test mode predicts, and a run names what to install", async () => {
  const states: [string, Record<string, unknown>][] = [
    ["postgres_user.present", { name: "u" }],
    ["postgres_cluster.present", { name: "main", version: 15 }],
    ["mysql_database.present", { name: "d" }],
    ["npm.installed", { name: "left-pad" }],
    ["zfs.filesystem_present", { name: "tank/a" }],
    ["acme.cert", { name: "example.test" }],
    ["nfs_export.present", { name: "/srv", hosts: "*" }],
  ];
  expect(await minion.run(states, true)).toMatchObject(states.map(() => ({ result: null })));
  expect(await minion.run(states)).toMatchObject(
    states.map(() => ({ result: false, comment: expect.stringContaining("Install ") })),
  );
  expect(await host.sh("ls /etc")).not.toContain("exports");
});
