import { execFile } from "node:child_process";
import { cpSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect } from "vitest";
import { startCommand, until } from "../support/commands.ts";

export const LARGE_COMMAND = "seq 400000";
/** Its output, which takes several messages. */
export const LARGE_OUTPUT = Array.from({ length: 400_000 }, (_, index) => index + 1).join("\n");

/** `state.apply motd` writes the minion's pillar, through a salt:// template, into the file `motd` of its folder. */
export const TREES = {
  "pillar/top.sls": "base:\n  '*': [site]\n",
  "pillar/site.sls": "owner: ann of {{ grains.id }}\n",
  "states/motd.jinja": "Ask {{ pillar.owner }}.\n",
  "states/motd.sls": `
motd:
  file.managed:
    - name: {{ opts.config_dir }}/motd
    - source: salt://motd.jinja
    - template: jinja
`,
};

/** Gives the command's standard output. */
export async function succeeds(running) {
  const { code, stdout, stderr } = await running;
  expect(code, `${stdout}${stderr}`).toBe(0);
  return stdout;
}

/** A command for `cmd.run` that makes the file NAME.started in the sandbox, and ends once NAME exists. */
export function waitingFor(sandbox, name) {
  const path = sandbox.path(name);
  return `echo run >> ${path}.started; until [ -e ${path} ]; do sleep 0.05; done; echo opened`;
}

/** Runs the minion of the installation `root` on the sandbox's folder `minions/ID`. Gives what stops it. */
export function startMinion(sandbox, root, id, ...args) {
  const { child, done } = startCommand("brine-minion", ["-c", sandbox.path("minions", id), ...args], {
    root,
  });
  return () => {
    child.kill();
    return done;
  };
}

/** The same for a new minion, once its key is waiting. */
export async function joinMinion(sandbox, root, id) {
  sandbox.write(`minions/${id}/minion`, `id: ${id}\nacceptance_wait_time: 0.2\n`);
  const stop = startMinion(sandbox, root, id, "--join", sandbox.path("join.json"));
  try {
    await until(async () => (await keysOf(sandbox, "-L")).minions_pre.includes(id));
  } catch (error) {
    await stop();
    throw error;
  }
  return stop;
}

export async function keysOf(sandbox, option) {
  return JSON.parse(await succeeds(sandbox.key("--out=json", option)));
}

/** Makes `folder` a project that has the installation `root` as its package `brine`. */
export function dependOn(root, folder) {
  mkdirSync(join(folder, "node_modules"), { recursive: true });
  symlinkSync(root, join(folder, "node_modules", "brine"));
}

/** Runs a program of this folder in such a project, and gives the JSON that it prints. */
export async function runUserProgram(folder, file, ...args) {
  cpSync(join(import.meta.dirname, file), join(folder, file));
  const { stdout } = await promisify(execFile)(process.execPath, [file, ...args], {
    cwd: folder,
    maxBuffer: 64 * 1024 ** 2,
  });
  return JSON.parse(stdout);
}
