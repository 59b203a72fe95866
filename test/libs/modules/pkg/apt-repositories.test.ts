import { expect, it } from "vitest";
import { useThrowawayRoot } from "../../../support/throwaway-root.ts";

const SET_UP = `
  rm -rf /etc/apt/sources.list /etc/apt/sources.list.d/* /etc/apt/trusted.gpg* /var/lib/apt/lists/*; mkdir /etc/apt/trusted.gpg.d
  printf 'Package: alpha\\nStatus: install ok installed\\nVersion: 1.0\\nArchitecture: all\\nMaintainer: Test\\nDescription: a test\\n more: text\\n' > /var/lib/dpkg/status
  export GNUPGHOME=/var/gnupg; mkdir -m 700 $GNUPGHOME
  for who in one two; do gpg -q --batch --passphrase '' --quick-generate-key $who@example.invalid ed25519 sign never; done
  gpg --armor --export one@ > one.asc; gpg --export > both.gpg
  gpgconf --kill all`;

const grains = { os: "Ubuntu", os_family: "Debian", oscodename: "jammy" };
const machine = useThrowawayRoot({ tools: ["apt-get", "gpg", "gpg-agent"], grains, setUp: SET_UP });
const ppa = { name: "snakes", ppa: "team/tools", refresh: false };
const LIST = "/etc/apt/sources.list.d/team-tools-jammy.list";

it("adds a PPA with its key, and removes both", async () => {
  await machine.converge("pkgrepo.managed", { ...ppa, key_text: await machine.shell("cat one.asc") });
  expect(await machine.shell(`cat ${LIST}`)).toBe(
    "deb https://ppa.launchpadcontent.net/team/tools/ubuntu jammy main\n",
  );
  expect((await machine.state("pkgrepo.managed", { name: "ppa:team/tools" })).result).toBe(true);
  expect(await machine.call("pkg.get_repo", ["ppa:team/tools"])).toMatchObject({
    file: LIST,
    comps: ["main"],
  });
  await machine.converge("pkgrepo.absent", { name: "snakes", ppa: "team/tools" });
  expect(await machine.shell("find /etc/apt/sources.list.d /etc/apt/trusted.gpg.d -type f")).toBe("");
});

it("refuses a file that apt would not read", async () => {
  const repo = { name: "deb http://example.invalid/ jammy main", file: "/etc/apt/sources.list.d/a.repo" };
  expect((await machine.state("pkgrepo.managed", repo)).comment).toContain("ends in .list");
});

it.each([
  ["list", "deb http://ppa.launchpad.net/team/tools/ubuntu/ jammy main"],
  ["sources", "Types: deb\nURIs: https://ppa.launchpadcontent.net/team/tools/ubuntu/\nSuites: jammy"],
])("knows a PPA in the .%s file of add-apt-repository", async (ending, content) => {
  await machine.shell(`echo '${content}' > /etc/apt/sources.list.d/team-ubuntu-tools-jammy.${ending}`);
  expect(await machine.state("pkgrepo.managed", ppa, true)).toMatchObject({ result: true });
  await machine.converge("pkgrepo.absent", { name: "ppa:team/tools" });
});

it("adds, lists and removes a repository by function, and takes one key from a shared keyring", async () => {
  const line = "deb [arch=amd64] file:/var/none stable main";
  await machine.call("pkg.mod_repo", [line], { disabled: true, refresh_db: false });
  await machine.call("pkg.mod_repo", [line], { comments: "off for now", refresh: false });
  expect(await machine.call("pkg.list_repos")).toMatchObject({
    "file:/var/none": [{ enabled: false, architectures: ["amd64"] }],
  });
  await machine.call("pkg.mod_repo", [line], { enabled: true, refresh: false });
  const keys = (file: string) =>
    machine.shell(`gpg --homedir /var/gnupg --with-colons --show-keys ${file} | grep ^pub | cut -d: -f5`);
  const [one, two] = (await keys("both.gpg")).split("\n");
  await machine.shell("cp both.gpg /etc/apt/trusted.gpg");
  expect((await machine.converge("pkgrepo.absent", { name: line, keyid: one })).changes).toEqual({
    repo: line,
    keyid: one,
  });
  expect(await keys("/etc/apt/trusted.gpg")).toBe(`${two}\n`);
  await expect(machine.call("pkg.del_repo", [line])).rejects.toThrow("doesn't exist");
});

it("holds a package only at the version that it has, and shows its record", async () => {
  expect((await machine.state("pkg.held", { name: "alpha", version: "2.0" })).result).toBe(false);
  await machine.converge("pkg.held", { name: "alpha", version: "1.0" });
  expect(await machine.call("pkg.get_selections", [], { state: "hold" })).toEqual({ hold: ["alpha"] });
  await machine.converge("pkg.held", { name: "none", pkgs: [], replace: true });
  expect(await machine.call("pkg.show", ["alpha"], { filter: "maintainer,more" })).toEqual({
    alpha: { "1.0": { Maintainer: "Test" } },
  });
});
