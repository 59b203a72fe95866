import { mkdirSync } from "node:fs";

/** Evidence of where a job really ran: each run appends its minion's name to a file. */
export function marks(sandbox, name) {
  mkdirSync(sandbox.path("marks"), { recursive: true });
  const path = sandbox.path("marks", name);
  return {
    /** It finds the name in the command line of its keeper, which ends in the config folder. */
    command: `tr '\\0' '\\n' < /proc/$PPID/cmdline | tail -n 1 | xargs basename >> ${path}`,
    ran: () => sandbox.read(`marks/${name}`).split("\n").filter(Boolean).sort(),
  };
}

/** A file that a job waits for, so that a test decides when the job ends. */
export function gate(sandbox, name) {
  return {
    command: `until [ -e ${sandbox.path("gates", name)} ]; do sleep 0.05; done`,
    open: () => sandbox.write(`gates/${name}`, ""),
  };
}
