import { describe, expect, it } from "vitest";
import { useThrowawayRoot } from "../../../support/throwaway-root.ts";

/** An empty dpkg database keeps apt quick, and keeps the host's packages out of upgrades. */
const SET_UP = String.raw`
  rm -rf /etc/apt/sources.list /etc/apt/sources.list.d/* /etc/apt/apt.conf.d/* /etc/apt/preferences.d/* \
    /var/lib/apt/lists/* /var/lib/apt/extended_states /var/lib/dpkg/triggers/*
  : > /var/lib/dpkg/status
  echo 'APT::Update::Pre-Invoke { "echo >> /var/refreshes"; }; Dpkg::Use-Pty "0";' > /etc/apt/apt.conf.d/test
  deb() {
    tree="build/$2-$3"; mkdir -p "/var/$1" "$tree/DEBIAN" "$tree/etc"
    echo "$3" > "$tree/etc/$2.conf"; echo "/etc/$2.conf" > "$tree/DEBIAN/conffiles"
    printf "Package: $2\nVersion: $3\nArchitecture: all\nMaintainer: Test\n$4Description: a test\n" > "$tree/DEBIAN/control"
    if [ "$2" = faulty ]; then printf '#!/bin/sh\nexit 1\n' > "$tree/DEBIAN/postinst"; chmod +x "$tree/DEBIAN/postinst"; fi
    file="/var/$1/$2-$3.deb"; dpkg-deb -Znone --build "$tree" "$file"
    { cat "$tree/DEBIAN/control"; echo "Filename: ./$2-$3.deb"; echo "Size: $(wc -c < "$file")"
      echo "SHA256: $(sha256sum < "$file" | cut -c-64)"; echo; } >> "/var/$1/Packages"
  }
  for version in 1.0-1 1.2-1 2.0-1; do deb main alpha $version; done
  deb main beta 1.0 'Depends: gamma\nRecommends: extra\n'
  deb main postie 1.0 'Provides: mailer\n'
  for name in gamma extra faulty; do deb main $name 1.0; done
  deb signed delta 1.0
  deb loose epsilon 1.0
  mkdir -p states; cp /var/loose/epsilon-1.0.deb states/epsilon
  echo 'deb [trusted=yes] file:/var/main ./' > /etc/apt/sources.list
  export GNUPGHOME=/var/gnupg; mkdir -m 700 $GNUPGHOME
  gpg -q --batch --passphrase '' --quick-generate-key test@example.invalid ed25519 sign never
  gpg --armor --export > states/key.asc
  cd /var/signed
  printf 'Date: %s\nSHA256:\n %s %s Packages\n' "$(date -Ru)" $(sha256sum < Packages | cut -c-64) $(wc -c < Packages) > Release
  gpg -q --clearsign -o InRelease Release
  gpgconf --kill all`;

describe("with the real apt and dpkg", () => {
  const machine = useThrowawayRoot({ tools: ["apt-get", "dpkg-deb", "gpg", "gpg-agent"], setUp: SET_UP });
  const change = (old: string, now: string) => ({ old, new: now });

  it("installs a wildcard version, moves within a range, and downgrades", async () => {
    expect(await machine.converge("pkg.installed", { name: "alpha", version: "1.0*" })).toEqual({
      result: true,
      comment: "The following packages were installed/updated: alpha=1.0*",
      changes: { alpha: change("", "1.0-1") },
    });
    const ranged = await machine.converge("pkg.installed", { pkgs: [{ alpha: ">1.0-1, <2" }] });
    expect(ranged.changes).toEqual({ alpha: change("1.0-1", "1.2-1") });
    expect(
      (await machine.state("pkg.installed", { name: "alpha", version: "1.0-1", allow_updates: true }))
        .changes,
    ).toEqual({});
    expect(await machine.call("pkg.install", ["alpha"], { version: "1.0-1" })).toEqual({
      alpha: change("1.2-1", "1.0-1"),
    });
    const impossible = await machine.state("pkg.installed", { name: "alpha", version: ">3" });
    expect(impossible.comment).toBe(
      "No version matching 'alpha>3' could be found (available: 2.0-1, 1.2-1, 1.0-1)",
    );
  });

  it("answers queries", async () => {
    expect(await machine.call("pkg.list_pkgs")).toEqual({ alpha: "1.0-1" });
    expect(await machine.call("pkg.version", ["alpha", "beta"])).toEqual({ alpha: "1.0-1", beta: "" });
    expect(await machine.call("pkg.latest_version", ["alpha", "nothing"])).toEqual({
      alpha: "2.0-1",
      nothing: "",
    });
    expect(await machine.call("pkg.upgrade_available", ["alpha"])).toBe(true);
    expect(await machine.call("pkg.list_upgrades")).toEqual({ alpha: "2.0-1" });
    expect(await machine.call("pkg.list_repo_pkgs", ["al*"])).toEqual({ alpha: ["2.0-1", "1.2-1", "1.0-1"] });
    expect(await machine.call("pkg.owner", ["/etc/alpha.conf"])).toBe("alpha");
    expect(await machine.call("pkg.file_list", ["alpha"])).toEqual({
      errors: [],
      files: ["/.", "/etc", "/etc/alpha.conf"],
    });
    expect(await machine.call("pkg.info_installed", ["alpha"])).toMatchObject({
      alpha: { version: "1.0-1", packager: "Test" },
    });
  });

  it("holds a package against upgrades, and keeps the hold across a pinned change", async () => {
    const held = await machine.converge("pkg.installed", { name: "alpha", hold: true });
    expect(held.changes).toEqual({ alpha: change("install", "hold") });
    expect(await machine.call("pkg.upgrade")).toEqual({});
    await machine.converge("pkg.installed", { name: "alpha", version: "1.2-1", hold: true });
    expect(await machine.shell("apt-mark showhold")).toBe("alpha\n");
    expect(await machine.call("pkg.unhold", ["alpha"])).toMatchObject({
      alpha: { changes: change("hold", "install") },
    });
  });

  it("upgrades, and keeps an edited configuration file", async () => {
    await machine.shell("echo mine > /etc/alpha.conf");
    expect((await machine.converge("pkg.latest", { name: "alpha" })).changes).toEqual({
      alpha: change("1.2-1", "2.0-1"),
    });
    expect(await machine.shell("cat /etc/alpha.conf")).toBe("mine\n");
    await machine.call("pkg.install", ["alpha=1.0-1"]);
    expect((await machine.converge("pkg.uptodate", {})).changes).toEqual({ alpha: change("1.0-1", "2.0-1") });
  });

  it("refreshes once in a run, never in test mode, and sees what a command did meanwhile", async () => {
    await machine.shell(": > /var/refreshes");
    await machine.state("pkg.latest", { name: "beta", refresh: true }, true);
    const [beta, virtual, , extra] = await machine.run([
      ["pkg.installed", { name: "beta", install_recommends: false }],
      ["pkg.installed", { name: "mailer", refresh: true }],
      ["cmd.run", { name: "dpkg -i /var/main/extra-1.0.deb" }],
      ["pkg.installed", { name: "extra" }],
    ]);
    expect(beta?.changes).toEqual({ beta: change("", "1.0"), gamma: change("", "1.0") });
    expect(virtual).toMatchObject({ result: true, changes: { postie: change("", "1.0") } });
    expect(extra?.comment).toBe("All specified packages are already installed");
    await machine.state("pkg.latest", { name: "beta", cache_valid_time: 3600 });
    expect(await machine.shell("wc -l < /var/refreshes")).toBe("1\n");
    expect((await machine.state("pkg.installed", { name: "mailer" }, true)).result).toBe(true);
  });

  it("removes, purges and autoremoves", async () => {
    expect((await machine.converge("pkg.removed", { pkgs: ["beta", "nothing"] })).changes).toEqual({
      beta: change("1.0", ""),
    });
    expect((await machine.converge("pkg.purged", { name: "beta" })).changes).toEqual({
      installed: {},
      removed: { beta: change("1.0", "") },
    });
    expect(await machine.call("pkg.autoremove", [], { list_only: true })).toEqual(["gamma"]);
    expect(await machine.call("pkg.autoremove")).toEqual({ gamma: change("1.0", "") });
  });

  it("installs a package file, and reinstalls", async () => {
    const { changes } = await machine.converge("pkg.installed", { sources: [{ epsilon: "salt://epsilon" }] });
    expect(changes).toEqual({ epsilon: change("", "1.0") });
    expect(await machine.call("pkg.install", ["alpha"], { reinstall: true })).toEqual({
      alpha: change("2.0-1", "2.0-1"),
    });
  });

  it("takes no name as an option, a removal or a pattern", async () => {
    for (const name of ["--purge", "alpha-", "alpha beta", "?installed"]) {
      await expect(machine.call("pkg.install", [name])).rejects.toThrow("A package name holds only");
    }
    await expect(machine.call("pkg.install", ["b.ta"])).rejects.toThrow("Unable to locate package b.ta");
  });

  it.each([
    ["deb [signed-by=/etc/apt/keyrings/test.gpg] file:/var/signed ./"],
    ["deb [signed-by=/etc/apt/keyrings/test.asc] file:/var/signed ./"],
    ["deb file:/var/signed ./"],
  ])("adds and removes a signed repository: %s", async (name) => {
    const repo = { name, file: "/etc/apt/sources.list.d/test.list", key_url: "salt://key.asc" };
    expect((await machine.converge("pkgrepo.managed", repo)).changes).toEqual({ repo: name });
    expect(await machine.call("pkg.latest_version", ["delta"], { refresh: false })).toBe("1.0");
    await machine.converge("pkgrepo.absent", { name });
    expect(
      await machine.shell("ls /etc/apt/sources.list.d; ls /etc/apt/trusted.gpg.d | grep -c brine || :"),
    ).toBe("0\n");
    expect(await machine.call("pkg.latest_version", ["delta"])).toBe("");
  });

  it("edits one entry and leaves its neighbours", async () => {
    const file = "/etc/apt/sources.list.d/edit.list";
    const base = "deb file:/var/none stable";
    await machine.shell(`printf '# note\n${base} main\n${base} contrib\n' > ${file}`);
    const repo = { name: `${base} main`, file, refresh: false };
    await machine.converge("pkgrepo.managed", { ...repo, disabled: true, architectures: "amd64,i386" });
    expect(await machine.shell(`cat ${file}`)).toBe(
      `# note\n# deb [arch=amd64,i386] file:/var/none stable main\n${base} contrib\n`,
    );
    await machine.converge("pkgrepo.managed", { ...repo, clean_file: true });
    expect(await machine.shell(`cat ${file}; rm ${file}`)).toBe(`${base} main\n`);
    await expect(machine.call("pkg.mod_repo", [repo.name], { baseurl: "x" })).rejects.toThrow(
      "no use for 'baseurl'",
    );
  });

  it("fails each time on a package that can't be configured, and reports the rest", async () => {
    const given = { pkgs: ["gamma", "faulty"] };
    expect(await machine.state("pkg.installed", given)).toMatchObject({
      result: false,
      changes: { gamma: change("", "1.0") },
    });
    expect((await machine.state("pkg.installed", given)).result).toBe(false);
  });
});
