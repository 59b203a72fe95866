import { describe, expect, it } from "vitest";
import { useStandIns } from "../../../support/stand-ins.ts";
import { useThrowawayRoot } from "../../../support/throwaway-root.ts";

const grains = { os_family: "RedHat", osarch: "x86_64" };
const change = (old: string, now: string) => ({ old, new: now });

describe("with stand-ins for dnf and rpm", () => {
  const machine = useStandIns(grains, {
    rpm: `case "$*" in -qa*) cat installed ;; *) exit 1 ;; esac`,
    dnf: String.raw`case "$*" in
      *check-update) exit 100 ;;
      *repoquery*) printf 'zlib i686 1 1.9 1\n\nzlib i686 1 1.10 1\n\nzlib src 1 3 1\n' ;;
      *install*) echo "$*" > transaction; echo 'zlib i686 1 1.10 1' >> installed ;;
    esac`,
  });

  it("keeps epochs, several versions and foreign architectures", async () => {
    await machine.shell(
      String.raw`printf 'kernel x86_64 (none) 5.10 1\nkernel x86_64 (none) 5.9 1\n' > installed`,
    );
    const { changes } = await machine.converge("pkg.installed", {
      name: "zlib.i686",
      version: "1.*",
      fromrepo: "base",
    });
    expect(changes).toEqual({ "zlib.i686": change("", "1:1.10-1") });
    expect(await machine.shell("cat transaction")).toBe(
      "-y install --disablerepo=* --enablerepo=base zlib-1:1.10-1.i686\n",
    );
    expect(await machine.call("pkg.version", ["kernel"])).toBe("5.9-1,5.10-1");
    expect(await machine.call("pkg.refresh_db")).toBe(true);
  });
});

describe("on another system", () => {
  const machine = useStandIns({ os_family: "Gentoo" }, {});

  it("says what is supported", async () => {
    await expect(machine.call("pkg.list_pkgs")).rejects.toThrow("this minion's os_family is 'Gentoo'");
  });
});

const SET_UP = String.raw`
  rm -rf /etc/yum.repos.d /var/lib/rpm /root/.rpmdb; mkdir -p /etc/dnf/vars /var/rpms
  mkdir -p /etc/dnf/plugins; printf "[main]\nenabled=0\n" > /etc/dnf/plugins/local.conf
  echo 1 > /etc/dnf/vars/releasever; echo '%_dbpath /var/lib/rpm' > /root/.rpmmacros; rpm --initdb
  package() {
    printf "Name: $1\nVersion: $2\nRelease: 1\nSummary: a test\nLicense: MIT\nBuildArch: noarch\n$3%%description\nx\n%%files\n" > p.spec
    rpmbuild --quiet -bb --define '_rpmdir /var/rpms' p.spec
  }
  for version in 1.0 1.2 2.0; do package alpha $version; done
  package postie 1.0 'Epoch: 2\nProvides: mailer\n'
  createrepo_c -q /var/rpms`;

describe("with the real dnf and rpm", () => {
  const machine = useThrowawayRoot({ tools: ["dnf", "rpmbuild", "createrepo_c"], grains, setUp: SET_UP });

  it("adds a repository, then changes one of its options", async () => {
    const repo = { name: "test", humanname: "Test", baseurl: "file:///var/rpms", gpgcheck: 0 };
    await machine.converge("pkgrepo.managed", repo);
    expect((await machine.converge("pkgrepo.managed", { ...repo, priority: 5 })).changes).toEqual({
      priority: { old: null, new: "5" },
    });
  });

  it("installs, upgrades, downgrades and removes", async () => {
    const { changes } = await machine.converge("pkg.installed", { pkgs: [{ alpha: "<2" }, "mailer"] });
    expect(changes).toEqual({ alpha: change("", "1.2-1"), postie: change("", "2:1.0-1") });
    expect(await machine.call("pkg.list_upgrades")).toEqual({ alpha: "2.0-1" });
    expect((await machine.converge("pkg.latest", { name: "alpha" })).changes).toEqual({
      alpha: change("1.2-1", "2.0-1"),
    });
    expect(await machine.call("pkg.install", ["alpha"], { version: "1.0" })).toEqual({
      alpha: change("2.0-1", "1.0-1"),
    });
    expect(await machine.call("pkg.info_installed", ["postie"])).toMatchObject({
      postie: { epoch: "2", license: "MIT" },
    });
    await machine.converge("pkg.removed", { name: "postie" });
    await machine.converge("pkg.installed", {
      sources: [{ postie: "/var/rpms/noarch/postie-1.0-1.noarch.rpm" }],
    });
  });

  it("holds with versionlock", async ({ skip }) => {
    const plugin = await machine.shell("touch /etc/dnf/plugins/versionlock.list; dnf --help");
    skip(!plugin.includes("versionlock"), "dnf's versionlock plugin is not installed");
    await machine.converge("pkg.installed", { name: "alpha", hold: true });
    expect(await machine.call("pkg.upgrade")).toEqual({});
    await machine.call("pkg.unhold", ["alpha"]);
    expect(await machine.call("pkg.upgrade")).toEqual({ alpha: change("1.0-1", "2.0-1") });
  });

  it("removes the repository", async () => {
    await machine.converge("pkgrepo.absent", { name: "test" });
    expect(await machine.shell("ls /etc/yum.repos.d")).toBe("");
  });
});
