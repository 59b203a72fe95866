import { describe, expect, it } from "vitest";
import { useThrowawayRoot } from "../../../support/throwaway-root.ts";

const MARKER = "# Lines below here are managed by Salt, do not edit";

function publicKey(filler: number): string {
  return Buffer.concat([Buffer.from("\0\0\0\vssh-ed25519\0\0\0 "), Buffer.alloc(32, filler)]).toString(
    "base64",
  );
}

describe("users and groups, with the real shadow tools", () => {
  const machine = useThrowawayRoot({ tools: ["useradd", "chpasswd", "openssl"] });
  const name = "brine-ann";
  const hash = async () => (await machine.shell(`getent shadow ${name}`)).split(":")[1];

  it("creates a group and a user", async () => {
    const group = await machine.converge("group.present", { name: "brine-ops", gid: 54321 });
    expect(group.changes).toEqual({ name: "brine-ops", passwd: "x", gid: 54321, members: [] });
    expect((await machine.state("group.present", { name: "brine-x", gid: 54321 })).comment).toContain(
      "already taken",
    );
    const given = {
      name,
      uid: 54322,
      groups: ["brine-ops"],
      optional_groups: ["brine-none"],
      fullname: "Ann Ö",
      maxdays: 90,
    };
    const { changes } = await machine.converge("user.present", given);
    expect(changes).toMatchObject({
      uid: 54322,
      groups: [name, "brine-ops"],
      fullname: "Ann Ö",
      maxdays: 90,
    });
    expect(await machine.shell(`stat -c %U /home/${name}`)).toBe(`${name}\n`);
  });

  it("changes only what is given, and an id only when allowed", async () => {
    const { changes } = await machine.converge("user.present", {
      name,
      shell: "/bin/bash",
      roomnumber: 7,
      home: "/home/brine/ann",
    });
    expect(changes).toEqual({ shell: "/bin/bash", roomnumber: "7", home: "/home/brine/ann" });
    expect((await machine.state("user.present", { name, uid: 54323 })).comment).toContain("not permitted");
    await machine.converge("user.present", {
      name,
      uid: 54323,
      allow_uid_change: true,
      expire: 30000,
      date: 0,
    });
    expect((await machine.converge("user.present", { name, groups: [] })).changes).toEqual({
      groups: [name],
    });
    expect((await machine.state("user.present", { name, groups: ["brine-none"] })).result).toBe(false);
  });

  it("sets, hashes and locks passwords, and shows none", async () => {
    const secret = { name, password: "s3cret: word", hash_password: true };
    const predicted = await machine.state("user.present", secret, true);
    const applied = await machine.converge("user.present", secret);
    expect(JSON.stringify([predicted, applied])).not.toMatch(/s3cret|\$6\$/);
    const hashed = await hash();
    expect(hashed).toMatch(/^\$6\$/);
    await machine.converge("user.present", { ...secret, password_lock: true });
    expect(await hash()).toBe(`!${hashed}`);
    await machine.converge("user.present", { name, password_lock: false });
    await machine.state("user.present", { name, password: "$6$other", enforce_password: false });
    expect((await machine.state("user.present", { name, password: "x\nroot:y" })).result).toBe(false);
    expect(await hash()).toBe(hashed);
    await machine.converge("user.present", { name, empty_password: true });
    expect(await hash()).toBe("");
  });

  it("manages members", async () => {
    await machine.converge("group.present", { name: "brine-ops", addusers: [name, "daemon"] });
    await machine.converge("group.present", { name: "brine-ops", members: [name, "bin"], gid: 54329 });
    await machine.converge("group.present", { name: "brine-ops", delusers: [name] });
    expect(await machine.shell("getent group brine-ops")).toBe("brine-ops:x:54329:bin\n");
  });

  it("removes both, and takes no name as an option", async () => {
    const { changes } = await machine.converge("user.absent", { name, purge: true });
    expect(changes).toEqual({ [name]: "removed", [`${name} group`]: "removed" });
    await machine.converge("group.absent", { name: "brine-ops" });
    expect((await machine.state("user.present", { name: "-D" })).comment).toContain("a user or group name");
  });
});

describe("cron, with the real crontab", () => {
  const user = "daemon";
  const machine = useThrowawayRoot({ tools: ["crontab"] });
  const crontab = () => machine.shell(`crontab -u ${user} -l`);

  it("takes over a crontab that Salt wrote", async () => {
    const mine = "1 1 * * *  mine";
    await machine.shell(
      `printf '%s\n' '${mine}' '${MARKER}' '# nightly SALT_CRON_IDENTIFIER:backup' '0 3 * * * old' '@daily bare' | crontab -u ${user} -`,
    );
    expect(
      (await machine.state("cron.present", { name: "old", user, identifier: "backup", minute: 0, hour: 3 }))
        .changes,
    ).toEqual({});
    await machine.converge("cron.present", {
      name: "new  -x",
      user,
      identifier: "backup",
      minute: "*/5",
      commented: true,
    });
    await machine.converge("cron.present", { name: "bare", user, special: "@hourly" });
    await machine.converge("cron.env_present", { name: "MAILTO", user, value: "" });
    expect((await crontab()).split("\n")).toEqual([
      mine,
      MARKER,
      'MAILTO=""',
      "# nightly SALT_CRON_IDENTIFIER:backup",
      "#DISABLED#*/5 * * * * new  -x",
      "# SALT_CRON_IDENTIFIER:bare",
      "@hourly bare",
      "",
    ]);
    await machine.converge("cron.absent", { name: "any", user, identifier: "backup" });
    await machine.converge("cron.absent", { name: "bare", user });
    await machine.converge("cron.env_absent", { name: "MAILTO", user });
    expect(await crontab()).toBe(`${mine}\n${MARKER}\n`);
  });

  it("keeps a random time, and changes nothing for a bad one", async () => {
    await machine.converge("cron.present", {
      name: "job",
      user,
      minute: "random",
      hour: "2:4",
      comment: "two\nlines",
    });
    const written = await crontab();
    expect(written).toMatch(/^\d+ [2-4] \* \* \* job$/m);
    expect((await machine.state("cron.present", { name: "job", user, minute: 99 })).comment).toContain(
      "bad minute",
    );
    expect((await machine.state("cron.present", { name: "a\n* * * * * b", user })).result).toBe(false);
    expect(await crontab()).toBe(written);
  });
});

describe("ssh_auth", () => {
  const user = "brine-bob";
  const folder = `/home/${user}/.ssh`;
  const machine = useThrowawayRoot({ tools: ["useradd"], setUp: `useradd -m ${user}` });
  const [first, second] = [publicKey(1), publicKey(2)];

  it("adds, updates and removes keys", async () => {
    expect(
      (await machine.converge("ssh_auth.present", { name: first, user, comment: "a b" })).changes,
    ).toEqual({ [first]: "New" });
    expect(await machine.shell(`stat -c '%U %a' ${folder} ${folder}/*`)).toBe(`${user} 700\n${user} 600\n`);
    const restricted = `command="echo ssh-rsa x, y",no-pty ssh-ed25519 ${first} c`;
    expect((await machine.converge("ssh_auth.present", { name: restricted, user })).changes).toEqual({
      [first]: "Updated",
    });
    await machine.shell(`mkdir -p states; printf '# team\nssh-ed25519 ${second} d e\n' > states/keys`);
    await machine.converge("ssh_auth.present", { user, source: "salt://keys", options: ["no-pty"] });
    expect(await machine.shell(`cat ${folder}/*`)).toBe(`${restricted}\nno-pty ssh-ed25519 ${second} d e\n`);
    await machine.converge("ssh_auth.absent", { name: first, user });
    await machine.converge("ssh_auth.absent", { user, source: "salt://keys" });
    expect((await machine.state("ssh_auth.present", { name: "nonsense", user })).comment).toContain(
      "Invalid public ssh key",
    );
    expect(await machine.shell(`cat ${folder}/*`)).toBe("");
  });

  it.each([
    `ln -s /var/other ${folder}`,
    `mkdir ${folder}; ln -s /var/other/authorized_keys ${folder}/`,
    `mkdir ${folder}; ln /home/private ${folder}/authorized_keys`,
  ])("follows no planted link: %s", async (plant) => {
    await machine.shell(
      `rm -rf ${folder}; mkdir -p /var/other; echo kept | tee /home/private > /var/other/authorized_keys; ${plant}`,
    );
    const { result, comment } = await machine.state("ssh_auth.present", { name: first, user });
    expect([result, comment]).toEqual([false, expect.stringContaining("is a link")]);
    expect(await machine.shell("cat /var/other/* /home/private")).toBe("kept\nkept\n");
  });
});
