import { expect, it } from "vitest";
import { useThrowawayRoot } from "../../../support/throwaway-root.ts";
import { RPM_REPOSITORIES } from "./rpm-repositories.ts";

const machine = useThrowawayRoot({
  tools: ["zypper", "rpmbuild", "createrepo_c"],
  grains: { os_family: "Suse", osarch: "x86_64" },
  setUp: `${RPM_REPOSITORIES}; rm -rf /etc/zypp/repos.d /etc/zypp/locks`,
});
const change = (old: string, now: string) => ({ old, new: now });

it("adds a repository, and installs by range and by capability", async () => {
  await machine.converge("pkgrepo.managed", {
    name: "test",
    baseurl: "file:///var/rpms",
    gpgcheck: false,
    refresh: true,
    gpgautoimport: true,
  });
  expect(await machine.call("pkg.get_repo", ["test"])).toMatchObject({
    alias: "test",
    enabled: true,
    autorefresh: true,
  });
  const { changes } = await machine.converge("pkg.installed", { pkgs: [{ alpha: "<1.1" }, "mailer"] });
  expect(changes).toEqual({ alpha: change("", "1.0-1"), postie: change("", "2:1.0-1") });
  expect((await machine.state("pkg.installed", { name: "nothing", refresh: false })).result).toBe(false);
});

it("takes the version of the repository with the better priority", async () => {
  await machine.call("pkg.mod_repo", ["first"], { url: "file:///var/first", gpgcheck: false, priority: 1 });
  expect((await machine.state("pkg.latest", { name: "alpha" })).changes).toEqual({
    alpha: change("1.0-1", "1.2-1"),
  });
  await machine.converge("pkgrepo.absent", { name: "first" });
});

it("holds, upgrades, downgrades and removes", async () => {
  await machine.converge("pkg.held", { name: "alpha" });
  expect((await machine.state("pkg.uptodate", {}, true)).result).toBe(true);
  await machine.converge("pkg.unheld", { name: "any", all: true });
  expect((await machine.converge("pkg.uptodate", {})).changes).toEqual({ alpha: change("1.2-1", "2.0-1") });
  expect(await machine.call("pkg.install", ["alpha"], { version: "1.0" })).toEqual({
    alpha: change("2.0-1", "1.0-1"),
  });
  await machine.converge("pkg.removed", { name: "postie" });
  expect(await machine.call("pkg.autoremove", [], { list_only: true })).toEqual([]);
});
