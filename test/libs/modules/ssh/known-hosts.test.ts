import { expect, it } from "vitest";
import { useThrowawayRoot } from "../../../support/throwaway-root.ts";

/** The real ssh-keygen reads what is written. A script stands in for ssh-keyscan and the server that it asks. */
const SET_UP = String.raw`
  useradd -m ann; rm -f /etc/ssh/ssh_known_hosts /usr/bin/ssh-keyscan
  ssh-keygen -q -N '' -t ed25519 -f old; ssh-keygen -q -N '' -t ed25519 -f new; ssh-keygen -q -N '' -t ecdsa -f other
  sed 's/^/git.invalid /' new.pub other.pub > /run/offered
  printf '#!/bin/sh\ncase "$*" in *git.invalid) cat /run/offered ;; esac' > /usr/bin/ssh-keyscan; chmod +x /usr/bin/ssh-keyscan`;

const machine = useThrowawayRoot({ tools: ["ssh-keygen", "useradd"], setUp: SET_UP });
const keyOf = async (name: string) => (await machine.shell(`cut -d' ' -f2 ${name}.pub`)).trim();
const keysFor = async (host: string, file = "/etc/ssh/ssh_known_hosts") =>
  (await machine.shell(`ssh-keygen -F '${host}' -f ${file} | grep -v '^#' | cut -d' ' -f3`))
    .trim()
    .split("\n");

it("hashes a given key for a port, in a file that is the user's", async () => {
  const key = await keyOf("old");
  await machine.converge("ssh_known_hosts.present", {
    name: "git.invalid",
    user: "ann",
    port: 2222,
    key,
    enc: "ssh-ed25519",
    fingerprint: "00:11",
  });
  expect(await keysFor("[git.invalid]:2222", "/home/ann/.ssh/known_hosts")).toEqual([key]);
  expect(await machine.shell("cd /home/ann/.ssh; stat -c '%U %a' . known_hosts; cut -c-3 known_hosts")).toBe(
    "ann 700\nann 600\n|1|\n",
  );
});

it("replaces a host's key by the one with the fingerprint, and no other's", async () => {
  await machine.shell("sed 's/^/git.invalid,twin.invalid /' old.pub > /etc/ssh/ssh_known_hosts");
  const wrong = await machine.state("ssh_known_hosts.present", { name: "git.invalid", fingerprint: "00:11" });
  expect(wrong).toMatchObject({ result: false, changes: {} });
  const printed = async (hash: string) =>
    (await machine.shell(`ssh-keygen -E ${hash} -lf new.pub | cut -d' ' -f2`)).trim();
  await machine.converge("ssh_known_hosts.present", {
    name: "git.invalid",
    fingerprint: await printed("sha256"),
  });
  expect([await keysFor("git.invalid"), await keysFor("twin.invalid")]).toEqual([
    [await keyOf("new")],
    [await keyOf("old")],
  ]);
  const again = await machine.state(
    "ssh_known_hosts.present",
    { name: "git.invalid", fingerprint: (await printed("md5")).slice(4) },
    true,
  );
  expect(again.result).toBe(true);
});

it("removes a host, and takes all that it offers when no key is named", async () => {
  await machine.converge("ssh_known_hosts.absent", { name: "git.invalid" });
  await machine.converge("ssh_known_hosts.present", { name: "git.invalid", hash_known_hosts: false });
  expect(await keysFor("git.invalid")).toEqual([await keyOf("new"), await keyOf("other")]);
  expect((await machine.state("ssh_known_hosts.present", { name: "silent.invalid" })).comment).toBe(
    "Unable to receive remote host keys",
  );
});
