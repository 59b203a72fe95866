import { describe, expect, it } from "vitest";
import { DNF_PLUGINS } from "../../../../scripts/dnf-plugins.mjs";
import { useStandIns } from "../../../support/stand-ins.ts";
import { useThrowawayRoot } from "../../../support/throwaway-root.ts";
import { RPM_REPOSITORIES } from "./rpm-repositories.ts";

const grains = { os_family: "RedHat", osarch: "x86_64" };
const change = (old: string, now: string) => ({ old, new: now });

describe("with stand-ins for dnf and rpm", () => {
  const machine = useStandIns(grains, {
    rpm: `case "$*" in -qa*) cat installed ;; *) exit 1 ;; esac`,
    dnf: String.raw`case "$*" in
      *--disableexcludes*|*--downloadonly*check-update|*repoquery*--downloadonly*|*list*--downloadonly*) exit 2 ;;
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

  it("gives dnf 5 no option that it refuses", async () => {
    await machine.call("pkg.install", ["zlib.i686"], {
      version: "1.9-1",
      refresh: true,
      downloadonly: true,
      disableexcludes: "main",
    });
    expect(await machine.shell("cat transaction")).toBe(
      "-y install --setopt=disable_excludes=main --downloadonly zlib-1:1.9-1.i686\n",
    );
  });

  it("warns of another tool's argument in a state, and refuses it in a call", async () => {
    const returned = await machine.call("state.single", ["pkg.installed", "kernel"], { force_yes: true });
    expect(Object.values(returned)).toMatchObject([
      { result: true, warnings: ["dnf has no use for 'force_yes', so it was ignored."] },
    ]);
    await expect(machine.call("pkg.install", ["kernel"], { force_yes: true })).rejects.toThrow(
      "dnf has no use for 'force_yes'",
    );
  });
});

describe("on another system", () => {
  const machine = useStandIns({ os_family: "Gentoo" }, {});

  it("says what is supported", async () => {
    await expect(machine.call("pkg.list_pkgs")).rejects.toThrow("this minion's os_family is 'Gentoo'");
  });
});

const SET_UP = String.raw`${RPM_REPOSITORIES}
  rm -rf /etc/yum.repos.d; mkdir -p /etc/dnf/vars /etc/dnf/plugins /var/plugins; echo 1 > /etc/dnf/vars/releasever
  printf '[main]\npluginpath=/var/plugins\n' > /etc/dnf/dnf.conf
  printf '[main]\nenabled=1\nlocklist=/var/locks\n' > /etc/dnf/plugins/versionlock.conf; touch /var/locks
  cd '${DNF_PLUGINS}'; cp -r dnfpluginscore /usr/lib/python3/dist-packages; cp dnf-plugins/versionlock.py /var/plugins`;

describe("with the real dnf and rpm", () => {
  const machine = useThrowawayRoot({ tools: ["dnf", "rpmbuild", "createrepo_c"], grains, setUp: SET_UP });

  it("adds a repository, then changes one of its options", async () => {
    const repo = { name: "test", humanname: "Test", baseurl: "file:///var/rpms", gpgcheck: 0 };
    // Trees give apt's `file` to dnf too, and take `__env__` for the environment variables.
    await machine.converge("pkgrepo.managed", {
      ...repo,
      file: "/etc/yum.repos.d/test.repo",
      __env__: [{ A: "b" }],
    });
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

  it("takes the version of the repository with the better priority", async () => {
    await machine.call("pkg.mod_repo", ["first"], { baseurl: "file:///var/first", gpgcheck: 0, priority: 1 });
    expect((await machine.state("pkg.latest", { name: "alpha" })).changes).toEqual({
      alpha: change("1.0-1", "1.2-1"),
    });
    expect(await machine.call("pkg.list_upgrades", [], { refresh: false })).toEqual({});
    await machine.call("pkg.del_repo", ["first"]);
  });

  it("predicts no upgrade of a held package", async () => {
    expect((await machine.state("pkg.held", { name: "alpha" })).result).toBe(true);
    expect((await machine.state("pkg.uptodate", {}, true)).result).toBe(true);
    await machine.call("pkg.unhold", ["alpha"]);
    expect((await machine.state("pkg.uptodate", {}, true)).changes).toEqual({
      alpha: change("1.2-1", "2.0-1"),
    });
  });

  it("changes only the options that pkg.mod_repo names, and lifts excludes when asked", async () => {
    expect(await machine.call("pkg.mod_repo", ["test"], { exclude: "alpha" })).toMatchObject({
      test: { name: "Test", priority: "5", exclude: "alpha", file: "/etc/yum.repos.d/test.repo" },
    });
    expect(await machine.call("pkg.list_upgrades", [], { refresh: false, disableexcludes: "all" })).toEqual({
      alpha: "2.0-1",
    });
  });

  it("removes the repository", async () => {
    await machine.converge("pkgrepo.absent", { name: "test" });
    expect(await machine.shell("ls /etc/yum.repos.d")).toBe("");
  });
});
